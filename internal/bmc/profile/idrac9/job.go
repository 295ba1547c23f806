package idrac9

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/redfish"
	"github.com/vino-bmc/vino-bmc/vm"
)

const (
	settingJob = "idrac.job." // and the job's id

	// maxJobs bounds what a machine's definition holds. The oldest finished job makes room.
	maxJobs = 32

	importJob = "ImportConfiguration"
)

var (
	jobServicePath  = oemPath.Sub("DellJobService")
	deleteQueuePath = jobServicePath.Sub("Actions/DellJobService.DeleteJobQueue")
	jobsPath        = oemPath.Sub("Jobs")
	jobPath         = jobsPath.Sub("{job}")

	jobResources = []redfish.Resource{
		{Path: jobServicePath, Schema: "DellJobService.v1_2_0", Get: redfish.Allow(auth.Login, getJobService)},
		{Path: deleteQueuePath, Post: write(deleteJobQueue)},
		{
			Path: jobsPath, Schema: "DellJobCollection",
			Get: redfish.Allow(auth.Login, listJobs), Post: write(createBIOSJob),
		},
		{
			Path: jobPath, Schema: "DellJob.v1_2_0",
			Get: redfish.Allow(auth.Login, getJob), Delete: write(deleteJob),
		},
	}
)

// A job is stored with its machine, in the same write as the change that it stands for.
type job struct {
	ID    string    `json:"-"`
	Type  string    `json:"type"`
	Name  string    `json:"name"`
	Start time.Time `json:"start"`
	// Undo has the BIOS attributes as they would be without it, for deleting a job that has not run.
	Undo map[string]any `json:"undo,omitzero"`
	// Restarts tells that the job restarts the machine, and so is running while it waits.
	Restarts bool `json:"restarts,omitempty"`
	// Unchanged tells that an import found its values set.
	Unchanged bool `json:"unchanged,omitempty"`
	// Export is what an export was asked for.
	Export *export `json:"export,omitempty"`

	scheduled bool
}

func newJob(kind, name string) job {
	return job{ID: fmt.Sprintf("JID_%012d", rand.Int64N(1e12)), Type: kind, Name: name, Start: time.Now().UTC()}
}

// jobsOf lists a machine's jobs, oldest first.
func jobsOf(m *vm.Machine) (jobs []job) {
	for key, text := range m.Settings {
		id, isJob := strings.CutPrefix(key, settingJob)
		if j := (job{ID: id, scheduled: id == scheduledJob(m)}); isJob && json.Unmarshal([]byte(text), &j) == nil {
			jobs = append(jobs, j)
		}
	}
	slices.SortFunc(jobs, func(a, b job) int { return cmp.Or(a.Start.Compare(b.Start), cmp.Compare(a.ID, b.ID)) })
	return jobs
}

func findJob(m *vm.Machine, id string) (job, bool) {
	for _, j := range jobsOf(m) {
		if strings.EqualFold(j.ID, id) {
			return j, true
		}
	}
	return job{}, false
}

// submit makes a change and records its job, or does neither.
func submit(r *redfish.Request, j job, change vm.Change) error {
	text, err := json.Marshal(j)
	if err != nil {
		return err
	}
	settings := map[string]string{settingJob + j.ID: string(text)}
	maps.Copy(settings, change.Settings)
	finished := slices.DeleteFunc(jobsOf(r.Machine), func(j job) bool { return j.scheduled })
	for _, old := range finished[:max(0, len(finished)+1-maxJobs)] {
		settings[settingJob+old.ID] = ""
	}
	change.Settings = settings
	return apply(r, change)
}

// remove forgets jobs, and takes back what a scheduled one would have changed.
// It also deletes the settings that are keys of more.
func remove(r *redfish.Request, jobs []job, more map[string]string) (err error) {
	var change vm.Change
	settings := map[string]string{}
	maps.Copy(settings, more)
	for _, j := range jobs {
		if settings[settingJob+j.ID] = ""; j.scheduled {
			if change, err = unschedule(r, j); err != nil {
				return err
			}
		}
	}
	change.Settings = settings
	r.Summary = fmt.Sprintf("delete jobs: %d", len(jobs))
	return apply(r, change)
}

// jobStatus is what a job and its task have in common.
type jobStatus struct {
	JobState, JobType string
	Message           string
	MessageID         string `json:"MessageId"`
	MessageArgs       []string
	PercentComplete   int
	StartTime         string
}

func (j job) status() jobStatus {
	s := jobStatus{JobState: "Completed", PercentComplete: 100, JobType: j.Type, MessageArgs: []string{}, StartTime: j.Start.Format(time.RFC3339)}
	// Ansible looks for the codes and the words of a completed job.
	switch {
	case j.scheduled && j.Restarts:
		s.JobState, s.PercentComplete, s.MessageID, s.Message = "Running", 0, "SYS050", "The job waits for the system to restart."
	case j.scheduled:
		s.JobState, s.PercentComplete, s.MessageID, s.Message = "Scheduled", 0, "JCP001", "The job runs at the next boot."
	case j.Unchanged:
		s.MessageID, s.Message = "SYS069", "No changes were applied, since the configuration has these values."
	case j.Type == importJob:
		s.MessageID, s.Message = "SYS053", "Successfully imported and applied Server Configuration Profile."
	case j.Export != nil:
		s.MessageID, s.Message = "SYS043", "Successfully exported Server Configuration Profile."
	default:
		s.MessageID, s.Message = "PR19", "Job completed successfully."
	}
	return s
}

func getJobService(r *redfish.Request) (any, error) {
	var service struct {
		redfish.Common
		CurrentNumberOfJobs, MaximumNumberOfJobs int
		Actions                                  struct {
			Delete redfish.Action `json:"#DellJobService.DeleteJobQueue"`
		}
	}
	service.Common, service.Actions.Delete = r.Common("DellJobService"), r.ActionAt(deleteQueuePath)
	service.CurrentNumberOfJobs, service.MaximumNumberOfJobs = len(jobsOf(r.Machine)), maxJobs
	return service, nil
}

func linkJobs(r *redfish.Request, m *vm.Machine, path redfish.Path) (links []redfish.Link) {
	for _, j := range jobsOf(m) {
		links = append(links, r.LinkTo(path, j.ID))
	}
	return links
}

func listJobs(r *redfish.Request) (any, error) {
	return r.Collection("JobQueue", linkJobs(r, r.Machine, jobPath)), nil
}

func getJob(r *redfish.Request) (any, error) {
	j, ok := findJob(r.Machine, r.Param("job"))
	if !ok {
		return nil, r.NotFound()
	}
	return struct {
		redfish.Common
		jobStatus
	}{r.CommonAt(j.Name, jobPath, j.ID), j.status()}, nil
}

func deleteJob(r *redfish.Request) (any, error) {
	j, ok := findJob(r.Machine, r.Param("job"))
	if !ok {
		return nil, r.NotFound()
	}
	return succeeded("SUP020", "The job is deleted."), remove(r, []job{j}, nil)
}

func deleteJobQueue(r *redfish.Request) (any, error) {
	var body struct {
		JobID string `redfish:"required"`
	}
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	if body.JobID == "JID_CLEARALL" || body.JobID == "JID_CLEARALL_FORCE" {
		return succeeded("SUP020", "The jobs are deleted."), remove(r, jobsOf(r.Machine), releaseHeld(r.Machine))
	}
	j, ok := findJob(r.Machine, body.JobID)
	if !ok {
		return nil, refuse("SUP011", "There is no job %.40q.", body.JobID)
	}
	return succeeded("SUP020", "The job is deleted."), remove(r, []job{j}, nil)
}

// accepted answers the request that made a job.
func accepted(r *redfish.Request, j job) *redfish.Reply {
	return &redfish.Reply{Status: http.StatusAccepted, Location: r.URIOf(taskPath, j.ID), Body: newTask(r, j)}
}
