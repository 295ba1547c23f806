package redfish

import (
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/internal/caller"
	"github.com/vino-bmc/vino-bmc/internal/server"
	"github.com/vino-bmc/vino-bmc/redfish/internal/odata"
)

const (
	sessionSchema = "Session.v1_8_0"

	// maxContextBytes bounds the label of a session or a subscription.
	maxContextBytes = 1024
	// maxLoginBytes bounds the body of a login, the only one read before authentication.
	maxLoginBytes = 16 << 10
)

var (
	sessionsPath = RootPath.Sub("SessionService/Sessions")
	sessionPath  = sessionsPath.Sub("{session}")
)

func init() {
	register(FeaturesMinimum, []Resource{
		{
			Path: RootPath.Sub("SessionService"), Schema: "SessionService.v1_2_0", Linked: true,
			Get:   Allow(login, getSessionService),
			Patch: Allow(configureManager, patchSessionService),
		},
		{
			Path: sessionsPath, Schema: "SessionCollection", Linked: true,
			Get:  Allow(login, listSessions),
			Post: Allow(public, createSession),
		},
		{
			Path: sessionPath, Schema: sessionSchema,
			Get:    Allow(configureSelf, with(findSession, getSession)),
			Delete: Allow(configureSelf, with(findSession, deleteSession)),
		},
	})
}

type sessionService struct {
	Common
	Status         status
	ServiceEnabled bool
	SessionTimeout int
}

func getSessionService(r *Request) (any, error) {
	return sessionService{
		Common:         r.Common("Session service"),
		Status:         statusOK,
		ServiceEnabled: true,
		SessionTimeout: int(r.opts.Auth.SessionTimeout().Seconds()),
	}, nil
}

func patchSessionService(r *Request) (any, error) {
	var in struct {
		SessionTimeout int `redfish:"required"`
	}
	if err := r.Decode(&in); err != nil {
		return nil, err
	}
	least, most := int(auth.MinSessionTimeout.Seconds()), int(auth.MaxSessionTimeout.Seconds())
	if p := r.Between("SessionTimeout", &in.SessionTimeout, least, most); p != nil {
		return nil, p
	}
	r.Summary = "set the session timeout"
	return nil, r.opts.Auth.SetSessionTimeout(time.Duration(in.SessionTimeout) * time.Second)
}

type sessionResource struct {
	Common
	UserName              string
	Password              *string // write-only
	SessionType           string
	CreatedTime           string
	ClientOriginIPAddress string          `json:",omitempty"`
	Context               string          `json:",omitempty"`
	Info                  []odata.Message `json:"@Message.ExtendedInfo,omitempty"`
}

func newSessionResource(r *Request, e auth.Session) sessionResource {
	return sessionResource{
		Common:                odata.NewCommon(sessionSchema, r.uriOf(sessionPath, e.ID), "User session"),
		UserName:              e.UserName,
		SessionType:           "Redfish",
		CreatedTime:           odata.Timestamp(e.Created),
		ClientOriginIPAddress: e.Client.Address,
		Context:               e.Client.Context,
	}
}

// listSessions lists only those that the caller may read.
func listSessions(r *Request) (any, error) {
	sessions := r.opts.Auth.Sessions()
	if !r.manages(configureManager) {
		sessions = slices.DeleteFunc(sessions, func(e auth.Session) bool { return e.AccountID != r.caller.ID })
	}
	return listOf(r, "Sessions", sessions, func(e auth.Session) string { return e.ID }), nil
}

func createSession(r *Request) (any, error) {
	r.Body = http.MaxBytesReader(r.Writer, r.Body, maxLoginBytes)
	var in struct {
		UserName, Password *string
		Context            string
	}
	if err := r.Decode(&in); err != nil {
		return nil, err
	}
	var bad odata.Problems
	// Without authentication, a client that has no credentials logs in too.
	credential := func(name string, value *string) string {
		if value != nil {
			return *value
		} else if r.opts.Auth.Anonymous() == nil {
			bad.Add(r.Missing(name))
		}
		return ""
	}
	name, password := credential("UserName", in.UserName), credential("Password", in.Password)
	bad.Add(odata.AtMost("Context", in.Context, maxContextBytes))
	if err := bad.Err(); err != nil {
		return nil, err
	}

	address, _, _ := net.SplitHostPort(r.RemoteAddr)
	session, token, err := r.opts.Auth.Login(r.Context(), name, password, auth.Client{Address: address, Context: in.Context})
	if err == nil {
		r.caller.Account, r.caller.SessionID, err = r.opts.Auth.Resume(token)
	}
	if err != nil {
		return nil, loginProblem(err)
	}
	server.Trust(r.Context())
	r.Summary = "log in"

	body := newSessionResource(r, session)
	if r.caller.PasswordChangeRequired {
		body.Info = r.passwordChangeRequired().Messages
	}
	r.Writer.Header().Set(caller.TokenHeader, token)
	return odata.Created(body.URI, body), nil
}

func findSession(r *Request) (auth.Session, error) {
	session, err := r.opts.Auth.Session(r.Param("session"))
	if err != nil {
		return session, r.NotFound()
	}
	return session, r.ownOr(configureManager, session.AccountID)
}

func getSession(r *Request, session auth.Session) (any, error) {
	return newSessionResource(r, session), nil
}

func deleteSession(r *Request, session auth.Session) (any, error) {
	r.opts.Auth.Logout(session.ID)
	r.Summary = "log out " + session.UserName
	return nil, nil
}
