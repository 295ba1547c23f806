package redfish

import (
	"net/http"

	"github.com/vino-bmc/vino-bmc/redfish/internal/odata"
)

const taskSchema = "Task.v1_7_4"

var (
	taskServicePath = RootPath.Sub("TaskService")
	taskPath        = taskServicePath.Sub("Tasks/{task}")
	taskMonitorPath = taskServicePath.Sub("TaskMonitors/{task}")
)

func init() {
	register(FeaturesFull, []Resource{
		{Path: taskServicePath, Schema: "TaskService.v1_3_0", Get: Allow(login, getTaskService)},
		{Path: taskServicePath.Sub("Tasks"), Schema: "TaskCollection", Linked: true, Get: Allow(login, listTasks)},
		{
			Path: taskPath, Schema: taskSchema,
			Get:    Allow(login, with(findTask, getTask)),
			Delete: Allow(configureManager, with(findTask, deleteTask)),
		},
		{
			Path:   taskMonitorPath,
			Get:    Allow(login, with(findTask, getTaskMonitor)),
			Delete: Allow(configureManager, with(findTask, deleteTask)),
		},
	})
}

type taskService struct {
	Common
	Status                          status
	ServiceEnabled                  bool
	CompletedTaskOverWritePolicy    string
	LifeCycleEventOnTaskStateChange bool
}

func getTaskService(r *Request) (any, error) {
	return taskService{
		Common:                          r.Common("Task service"),
		Status:                          statusOK,
		ServiceEnabled:                  true,
		CompletedTaskOverWritePolicy:    "Oldest",
		LifeCycleEventOnTaskStateChange: true,
	}, nil
}

func listTasks(r *Request) (any, error) {
	return listOf(r, "Tasks", r.tasks.visible(r), func(t *task) string { return t.id }), nil
}

type taskResource struct {
	Common
	TaskState       string
	TaskStatus      string
	TaskMonitor     string
	PercentComplete int
	StartTime       string
	EndTime         string `json:",omitempty"`
	Messages        []odata.Message
}

func newTaskResource(r *Request, t *task) taskResource {
	body := taskResource{
		Common:      odata.NewCommon(taskSchema, r.uriOf(taskPath, t.id), t.name),
		TaskState:   "Running",
		TaskStatus:  odata.SeverityOK,
		TaskMonitor: r.uriOf(taskMonitorPath, t.id),
		StartTime:   odata.Timestamp(t.start),
		Messages:    []odata.Message{t.started()},
	}
	if t.running() {
		return body
	}
	body.TaskState, body.PercentComplete, body.EndTime = "Completed", 100, odata.Timestamp(t.end)
	body.Messages = append(body.Messages, t.messages...)
	if t.failed {
		body.TaskState, body.TaskStatus = "Exception", odata.SeverityCritical
	}
	return body
}

// accepted answers the request that started a task. Ironic polls the body's
// @odata.id in preference to Location, and takes a 200 there for the end, while
// a task's own URI must always answer 200. So here both name the monitor.
func accepted(r *Request, t *task) *odata.Reply {
	body := newTaskResource(r, t)
	body.URI = body.TaskMonitor
	return &odata.Reply{Status: http.StatusAccepted, Location: body.TaskMonitor, Body: body}
}

func findTask(r *Request) (*task, error) {
	for _, t := range r.tasks.visible(r) {
		if t.id == r.Param("task") {
			return t, nil
		}
	}
	return nil, r.NotFound()
}

func getTask(r *Request, t *task) (any, error) {
	return newTaskResource(r, t), nil
}

// getTaskMonitor ends with the task, even a failed one, which is where Ironic
// looks for the cause. It sends no Retry-After, on which sushy crashes.
func getTaskMonitor(r *Request, t *task) (any, error) {
	if t.running() {
		return accepted(r, t), nil
	}
	return newTaskResource(r, t), nil
}

func deleteTask(r *Request, t *task) (any, error) {
	r.Summary = "delete task " + t.id
	r.tasks.remove(t)
	return nil, nil
}
