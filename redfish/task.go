package redfish

import "net/http"

const (
	taskServicePath = rootPath + "/TaskService"
	tasksPath       = taskServicePath + "/Tasks"
	taskPath        = tasksPath + "/{task}"
	taskMonitorPath = taskServicePath + "/TaskMonitors/{task}"

	taskServiceType odataType = "#TaskService.v1_3_0.TaskService"
	tasksType       odataType = "#TaskCollection.TaskCollection"
	taskType        odataType = "#Task.v1_7_4.Task"
)

func (s *Service) taskFamily() family {
	return family{
		types: []odataType{taskServiceType, tasksType, taskType},
		routes: []route{
			{http.MethodGet, taskServicePath, login, s.getTaskService},
			{http.MethodGet, tasksPath, login, s.listTasks},
			{http.MethodGet, taskPath, login, s.getTask},
			{http.MethodDelete, taskPath, configureManager, s.deleteTask},
			{http.MethodGet, taskMonitorPath, login, s.getTaskMonitor},
			{http.MethodDelete, taskMonitorPath, configureManager, s.deleteTask},
		},
	}
}

type taskService struct {
	resource
	Status                          status
	ServiceEnabled                  bool
	CompletedTaskOverWritePolicy    string
	LifeCycleEventOnTaskStateChange bool
	Tasks                           link
}

func (s *Service) getTaskService(*request) (any, error) {
	return taskService{
		resource:                        newResource(taskServiceType, taskServicePath, "Task service"),
		Status:                          statusOK,
		ServiceEnabled:                  true,
		CompletedTaskOverWritePolicy:    "Oldest",
		LifeCycleEventOnTaskStateChange: true,
		Tasks:                           link{tasksPath},
	}, nil
}

func (s *Service) listTasks(r *request) (any, error) {
	members := linkEach(s.tasks.visible(r), func(t *task) string { return fill(taskPath, t.id) })
	return newCollection(tasksType, tasksPath, "Tasks", members), nil
}

type taskResource struct {
	resource
	TaskState       string
	TaskStatus      string
	TaskMonitor     string
	PercentComplete int
	StartTime       string
	EndTime         string `json:",omitempty"`
	Messages        []message
}

func newTaskResource(t *task) taskResource {
	body := taskResource{
		resource:    newResource(taskType, fill(taskPath, t.id), t.name),
		TaskState:   "Running",
		TaskStatus:  severityOK,
		TaskMonitor: fill(taskMonitorPath, t.id),
		StartTime:   timestamp(t.start),
		Messages:    []message{t.started()},
	}
	if t.running() {
		return body
	}
	body.TaskState, body.PercentComplete, body.EndTime = "Completed", 100, timestamp(t.end)
	body.Messages = append(body.Messages, t.messages...)
	if t.failed {
		body.TaskState, body.TaskStatus = "Exception", severityCritical
	}
	return body
}

// accepted answers the request that started a task. Ironic polls the body's
// @odata.id in preference to Location, and takes a 200 there for the end, while
// a task's own URI must always answer 200. So here both name the monitor.
func accepted(t *task) *reply {
	body := newTaskResource(t)
	body.URI = body.TaskMonitor
	return &reply{status: http.StatusAccepted, location: body.TaskMonitor, body: body}
}

func (s *Service) findTask(r *request) (*task, error) {
	for _, t := range s.tasks.visible(r) {
		if t.id == r.param("task") {
			return t, nil
		}
	}
	return nil, r.notFound()
}

func (s *Service) getTask(r *request) (any, error) {
	t, err := s.findTask(r)
	if err != nil {
		return nil, err
	}
	return newTaskResource(t), nil
}

// getTaskMonitor ends with the task, even a failed one, which is where Ironic
// looks for the cause. It sends no Retry-After, on which sushy crashes.
func (s *Service) getTaskMonitor(r *request) (any, error) {
	t, err := s.findTask(r)
	if err != nil {
		return nil, err
	}
	if t.running() {
		return accepted(t), nil
	}
	return newTaskResource(t), nil
}

func (s *Service) deleteTask(r *request) (any, error) {
	t, err := s.findTask(r)
	if err != nil {
		return nil, err
	}
	r.summary = "delete task " + t.id
	s.tasks.remove(t)
	return nil, nil
}
