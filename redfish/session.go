package redfish

import (
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/internal/caller"
	"github.com/vino-bmc/vino-bmc/internal/server"
)

const (
	sessionServicePath = rootPath + "/SessionService"
	sessionsPath       = sessionServicePath + "/Sessions"
	sessionPath        = sessionsPath + "/{session}"

	sessionServiceType odataType = "#SessionService.v1_2_0.SessionService"
	sessionsType       odataType = "#SessionCollection.SessionCollection"
	sessionType        odataType = "#Session.v1_8_0.Session"

	// maxContextBytes bounds the label of a session or a subscription.
	maxContextBytes = 1024
	// maxLoginBytes bounds the only body that a stranger can make us hold.
	maxLoginBytes = 16 << 10
)

var msgSessionLimit = baseMessage("SessionLimitExceeded", http.StatusServiceUnavailable, severityCritical,
	"There is no room for another session; end one, or use Basic authentication.")

func (s *Service) sessionFamily() family {
	return family{
		needs: FeaturesMinimum,
		types: []odataType{sessionServiceType, sessionsType, sessionType},
		routes: []route{
			{http.MethodGet, sessionServicePath, login, s.getSessionService},
			{http.MethodPatch, sessionServicePath, configureManager, s.patchSessionService},
			{http.MethodGet, sessionsPath, login, s.listSessions},
			{http.MethodPost, sessionsPath, public, s.createSession},
			{http.MethodGet, sessionPath, configureSelf, s.getSession},
			{http.MethodDelete, sessionPath, configureSelf, s.deleteSession},
		},
	}
}

type sessionService struct {
	resource
	Status         status
	ServiceEnabled bool
	SessionTimeout int
	Sessions       link
}

func (s *Service) getSessionService(*request) (any, error) {
	return sessionService{
		resource:       newResource(sessionServiceType, sessionServicePath, "Session service"),
		Status:         statusOK,
		ServiceEnabled: true,
		SessionTimeout: int(s.opts.Auth.SessionTimeout().Seconds()),
		Sessions:       link{sessionsPath},
	}, nil
}

func (s *Service) patchSessionService(r *request) (any, error) {
	var in struct {
		SessionTimeout int `redfish:"required"`
	}
	if err := s.decode(r, &in); err != nil {
		return nil, err
	}
	least, most := int(auth.MinSessionTimeout.Seconds()), int(auth.MaxSessionTimeout.Seconds())
	if p := r.between("SessionTimeout", &in.SessionTimeout, least, most); p != nil {
		return nil, p
	}
	r.summary = "set the session timeout"
	return nil, s.opts.Auth.SetSessionTimeout(time.Duration(in.SessionTimeout) * time.Second)
}

type sessionResource struct {
	resource
	UserName              string
	Password              *string // write-only
	SessionType           string
	CreatedTime           string
	ClientOriginIPAddress string    `json:",omitempty"`
	Context               string    `json:",omitempty"`
	Info                  []message `json:"@Message.ExtendedInfo,omitempty"`
}

func newSessionResource(e auth.Session) sessionResource {
	return sessionResource{
		resource:              newResource(sessionType, fill(sessionPath, e.ID), "User session"),
		UserName:              e.UserName,
		SessionType:           "Redfish",
		CreatedTime:           timestamp(e.Created),
		ClientOriginIPAddress: e.Client.Address,
		Context:               e.Client.Context,
	}
}

// listSessions lists only those that the caller may read.
func (s *Service) listSessions(r *request) (any, error) {
	sessions := s.opts.Auth.Sessions()
	if !r.manages(configureManager) {
		sessions = slices.DeleteFunc(sessions, func(e auth.Session) bool { return e.AccountID != r.caller.ID })
	}
	members := linkEach(sessions, func(e auth.Session) string { return fill(sessionPath, e.ID) })
	return newCollection(sessionsType, sessionsPath, "Sessions", members), nil
}

func (s *Service) createSession(r *request) (any, error) {
	r.Body = http.MaxBytesReader(r.writer, r.Body, maxLoginBytes)
	var in struct {
		UserName, Password *string
		Context            string
	}
	if err := s.decode(r, &in); err != nil {
		return nil, err
	}
	var bad problems
	// Without authentication, a client that has no credentials logs in too.
	credential := func(name string, value *string) string {
		if value != nil {
			return *value
		} else if s.opts.Auth.Anonymous() == nil {
			bad.add(r.missing(name))
		}
		return ""
	}
	name, password := credential("UserName", in.UserName), credential("Password", in.Password)
	bad.add(atMost("Context", in.Context, maxContextBytes))
	if err := bad.err(); err != nil {
		return nil, err
	}

	address, _, _ := net.SplitHostPort(r.RemoteAddr)
	session, token, err := s.opts.Auth.Login(r.Context(), name, password, auth.Client{Address: address, Context: in.Context})
	if err == nil {
		r.caller.Account, r.caller.SessionID, err = s.opts.Auth.Resume(token)
	}
	if err != nil {
		return nil, loginProblem(err)
	}
	server.Trust(r.Context())
	r.summary = "log in"

	body := newSessionResource(session)
	if r.caller.PasswordChangeRequired {
		body.Info = r.passwordChangeRequired().messages
	}
	answer := created(body.URI, body)
	answer.header = http.Header{caller.TokenHeader: {token}}
	return answer, nil
}

func (s *Service) findSession(r *request) (auth.Session, error) {
	session, err := s.opts.Auth.Session(r.param("session"))
	if err != nil {
		return session, r.notFound()
	}
	return session, r.ownOr(configureManager, session.AccountID)
}

func (s *Service) getSession(r *request) (any, error) {
	session, err := s.findSession(r)
	return newSessionResource(session), err
}

func (s *Service) deleteSession(r *request) (any, error) {
	session, err := s.findSession(r)
	if err != nil {
		return nil, err
	}
	s.opts.Auth.Logout(session.ID)
	r.summary = "log out " + session.UserName
	return nil, nil
}
