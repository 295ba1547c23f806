package idrac9

import (
	"net/http"

	"github.com/vino-bmc/vino-bmc/redfish"
)

// Each job is also a task of the same id, which serves as its own monitor.
var (
	tasksPath = redfish.RootPath.Sub("TaskService/Tasks")
	taskPath  = tasksPath.Sub("{task}")

	taskRules = []redfish.Rule{
		redfish.Extend(tasksPath, listTasks),
		{Method: http.MethodGet, Path: taskPath, Wrap: getTask},
	}
)

type task struct {
	redfish.Common
	TaskState, TaskStatus string
	PercentComplete       int
	StartTime             string
	Messages              []message
	Oem                   oem[taskJob]
}

type taskJob struct {
	ID   string `json:"Id"`
	Name string
	jobStatus
}

func newTask(r *redfish.Request, j job) task {
	s := j.status()
	t := task{
		Common:    r.CommonAt(j.Name, taskPath, j.ID),
		TaskState: s.JobState, TaskStatus: "OK", PercentComplete: s.PercentComplete, StartTime: s.StartTime,
		Messages: []message{{messagePrefix + s.MessageID, s.Message, "OK"}},
		Oem:      oem[taskJob]{taskJob{j.ID, j.Name, s}},
	}
	if s.JobState == "Scheduled" {
		t.TaskState = "Pending"
	}
	return t
}

func listTasks(r *redfish.Request) ([]redfish.Link, error) {
	m, err := r.System()
	if err != nil {
		return nil, err
	}
	return linkJobs(r, m, taskPath), nil
}

func getTask(next redfish.Handler) redfish.Handler {
	return func(r *redfish.Request) (any, error) {
		var err error
		if r.Machine, err = r.System(); err != nil {
			return nil, err
		}
		switch j, ok := findJob(r.Machine, r.Param("task")); {
		case !ok:
			return next(r)
		case j.scheduled:
			return accepted(r, j), nil
		case j.Export != nil:
			return j.Export.result(r, newTask(r, j))
		default:
			return newTask(r, j), nil
		}
	}
}
