package ramdisk

import (
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/activity"
)

const (
	// maxCommandBytes has room for a config drive, which a command holds three times.
	maxCommandBytes = 32 << 20
	// maxWait is how long a command with wait=true is waited for.
	maxWait = time.Minute
)

// refusal is an error of the command API.
type refusal struct {
	status int
	text   string
}

func (r *refusal) Error() string { return r.text }

func refuse(status int, format string, args ...any) error {
	return &refusal{status, clip(fmt.Sprintf(format, args...))}
}

type faultBody struct {
	Code   string `json:"faultcode"`
	String string `json:"faultstring"`
}

// serveAgent is the command API of all agents.
func (s *Service) serveAgent(w http.ResponseWriter, r *http.Request) {
	a := s.answering(r.PathValue("machine"))
	if a == nil {
		// Ironic takes any answer, even a 404, for an agent that is still there.
		panic(http.ErrAbortHandler)
	}
	call := activity.Record{
		Start: time.Now(), Verb: r.Method, Target: "/" + r.PathValue("path"), Reads: r.Method == http.MethodGet,
		Client: "Ironic to ramdisk", Remote: r.RemoteAddr, Status: http.StatusOK,
	}
	answer, err := a.answer(w, r, &call)
	if refused, ok := errors.AsType[*refusal](err); ok {
		call.Status, answer = refused.status, faultBody{"Client", refused.text}
	}
	if call.Status != http.StatusUnauthorized { // A stranger must not be able to push out the history.
		a.record(call, err)
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(call.Status)
	_ = json.NewEncoder(w).Encode(answer) // Ironic repeats a call whose answer it lost.
}

func (a *agent) answer(w http.ResponseWriter, r *http.Request, call *activity.Record) (any, error) {
	query := r.URL.Query()
	if subtle.ConstantTimeCompare([]byte(query.Get("agent_token")), []byte(a.currentSettings().Token)) != 1 {
		return nil, refuse(http.StatusUnauthorized, "The token is missing or wrong.")
	}
	switch {
	case strings.TrimSuffix(call.Target, "/") != "/v1/commands":
		return nil, refuse(http.StatusNotFound, "This agent has only /v1/commands.")
	case r.Method == http.MethodGet:
		call.Summary = "results"
		return a.listCommands(), nil
	case r.Method != http.MethodPost:
		w.Header().Set("Allow", "GET, POST")
		return nil, refuse(http.StatusMethodNotAllowed, "Use GET or POST.")
	}
	order, err := readOrder(w, r)
	if err != nil {
		return nil, err
	}
	c, err := a.execute(order)
	if err != nil {
		return nil, err
	}
	call.Summary = strings.TrimSpace(strings.ReplaceAll(c.Name, "_", " ") + " " + order.Params.Step.Step)
	if c.isStep() && isTrue(query.Get("wait")) {
		select {
		case <-c.done:
		case <-a.ctx.Done():
		case <-r.Context().Done():
		case <-time.After(maxWait):
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	return *c, nil
}

// readOrder's errors quote nothing of the body, which may hold passwords.
func readOrder(w http.ResponseWriter, r *http.Request) (o order, err error) {
	if r.ContentLength <= maxCommandBytes {
		err = json.NewDecoder(http.MaxBytesReader(w, r.Body, maxCommandBytes)).Decode(&o)
	}
	_, tooLong := errors.AsType[*http.MaxBytesError](err)
	mismatch, wrongType := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case tooLong || r.ContentLength > maxCommandBytes:
		return o, refuse(http.StatusRequestEntityTooLarge, "The command is longer than the limit of %d MiB.", maxCommandBytes>>20)
	case wrongType && mismatch.Field != "":
		return o, refuse(http.StatusBadRequest, "The command's %s has the wrong type.", mismatch.Field)
	case err != nil:
		return o, refuse(http.StatusBadRequest, "The command is not a JSON object.")
	case o.Name == "":
		return o, refuse(http.StatusBadRequest, "The command has no name.")
	}
	return o, nil
}

type commandList struct {
	Commands []command `json:"commands"`
}

func (a *agent) listCommands() commandList {
	a.mu.Lock()
	defer a.mu.Unlock()
	list := commandList{make([]command, len(a.commands))}
	for i, c := range a.commands {
		list.Commands[i] = *c
	}
	if !slices.ContainsFunc(a.commands, (*command).running) {
		a.pace.unread = false
	}
	// Ironic has taken a heartbeat. If it has more to ask, a command follows.
	a.scheduleLocked(max(a.pace.pause, a.pace.shortest*busyPause))
	return list
}
