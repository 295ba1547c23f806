package redfish

import (
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/vino-bmc/vino-bmc/auth"
)

const (
	accountServicePath = rootPath + "/AccountService"
	accountsPath       = accountServicePath + "/Accounts"
	accountPath        = accountsPath + "/{account}"

	accountServiceType odataType = "#AccountService.v1_18_1.AccountService"
	accountsType       odataType = "#ManagerAccountCollection.ManagerAccountCollection"
	accountType        odataType = "#ManagerAccount.v1_14_1.ManagerAccount"
)

var (
	msgAlreadyExists = baseMessage("ResourceAlreadyExists", http.StatusConflict, severityCritical,
		"There is already a %1 whose %2 is '%3'.")
	msgCreateLimit = baseMessage("CreateLimitReachedForResource", http.StatusConflict, severityCritical,
		"This collection is full.")
)

func (s *Service) accountFamily() family {
	return family{
		types: []odataType{accountServiceType, accountsType, accountType},
		routes: []route{
			{http.MethodGet, accountServicePath, login, s.getAccountService},
			{http.MethodGet, accountsPath, login, s.listAccounts},
			{http.MethodPost, accountsPath, configureUsers, s.createAccount},
			{http.MethodGet, accountPath, configureSelf, s.getAccount},
			{http.MethodPatch, accountPath, configureSelf, s.patchAccount},
			{http.MethodDelete, accountPath, configureUsers, s.deleteAccount},
			{http.MethodGet, oemSchemaPath, login, s.getOEMSchema},
		},
	}
}

type accountService struct {
	resource
	Status                               status
	ServiceEnabled                       bool
	MinPasswordLength, MaxPasswordLength int
	AccountLockoutThreshold              int // zero: never
	SupportedAccountTypes                []string
	Accounts, Roles                      link
}

func (s *Service) getAccountService(*request) (any, error) {
	return accountService{
		resource:              newResource(accountServiceType, accountServicePath, "Account service"),
		Status:                statusOK,
		ServiceEnabled:        true,
		MinPasswordLength:     auth.MinPasswordLength,
		MaxPasswordLength:     auth.MaxPasswordLength,
		SupportedAccountTypes: []string{"Redfish"},
		Accounts:              link{accountsPath},
		Roles:                 link{rolesPath},
	}, nil
}

// listAccounts lists only those that the caller may read.
func (s *Service) listAccounts(r *request) (any, error) {
	accounts := []*auth.Account{r.caller.Account}
	if r.manages(configureUsers) {
		accounts = s.opts.Auth.Accounts()
	}
	members := linkEach(accounts, func(a *auth.Account) string { return fill(accountPath, a.ID) })
	return newCollection(accountsType, accountsPath, "Accounts", members), nil
}

type accountResource struct {
	resource
	UserName               string
	Password               *string // write-only
	RoleID                 string  `json:"RoleId"`
	AccountTypes           []string
	Enabled, Locked        bool
	PasswordChangeRequired bool
	Links                  struct{ Role link }
	Oem                    *accountOEM `json:",omitempty"`

	revision int
}

// etag also changes with the password, which the body does not show.
func (a accountResource) etag(body []byte) string {
	return etagOf(fmt.Appendf(nil, "%s%d", body, a.revision))
}

func newAccountResource(a *auth.Account) accountResource {
	body := accountResource{
		resource:               newResource(accountType, fill(accountPath, a.ID), "User account"),
		UserName:               a.Name,
		RoleID:                 string(a.Role),
		AccountTypes:           []string{"Redfish"},
		Enabled:                !a.Disabled,
		PasswordChangeRequired: a.PasswordChangeRequired,
		Oem:                    newAccountOEM(a),
		revision:               a.Revision,
	}
	body.Links.Role = link{fill(rolePath, body.RoleID)}
	return body
}

func (s *Service) findAccount(r *request) (*auth.Account, error) {
	id := r.param("account")
	if err := r.ownOr(configureUsers, id); err != nil {
		return nil, err
	}
	a, err := s.opts.Auth.Account(id)
	if err != nil {
		return nil, r.notFound()
	}
	return a, nil
}

func (s *Service) getAccount(r *request) (any, error) {
	a, err := s.findAccount(r)
	if err != nil {
		return nil, err
	}
	return newAccountResource(a), nil
}

// accountFields is the body of a POST or a PATCH.
type accountFields struct {
	UserName, Password     *string
	RoleID                 *string `json:"RoleId"`
	Enabled, Locked        *bool
	PasswordChangeRequired *bool
	AccountTypes           *[]string
	Oem                    *accountOEMFields
}

// checkAccountFields validates what the store does not, and turns the systems
// into UUIDs. Those in known are kept even if their machines are gone.
func (s *Service) checkAccountFields(r *request, in *accountFields, known []string) error {
	var bad problems
	bad.add(r.oneOf("RoleId", in.RoleID, roleIDs...))
	if valueOr(in.Locked, false) {
		bad.add(r.outOfRange("Locked", "true").because("set Enabled to false instead"))
	}
	if in.AccountTypes != nil && !slices.Equal(*in.AccountTypes, []string{"Redfish"}) {
		bad.add(r.outOfRange("AccountTypes", fmt.Sprint(*in.AccountTypes)).because("the only type is Redfish"))
	}
	if err := bad.err(); err != nil || in.Oem == nil {
		return err
	}
	return s.resolveSystems(r, in.Oem.VinoBMC.Systems.value, known)
}

func (in *accountFields) apply(a *auth.Account) {
	a.Name = valueOr(in.UserName, a.Name)
	a.Role = auth.Role(valueOr(in.RoleID, string(a.Role)))
	a.Disabled = !valueOr(in.Enabled, !a.Disabled)
	a.PasswordChangeRequired = valueOr(in.PasswordChangeRequired, a.PasswordChangeRequired)
	if in.Oem != nil {
		// Unlike slices.Sorted, these keep an empty list apart from nil.
		a.Systems = slices.Clone(in.Oem.VinoBMC.Systems.value)
		slices.Sort(a.Systems)
		a.Systems = slices.Compact(a.Systems)
	}
}

func (s *Service) createAccount(r *request) (any, error) {
	var in accountFields
	if err := s.decode(r, &in); err != nil {
		return nil, err
	}
	var bad problems
	for _, required := range []struct {
		name  string
		value *string
	}{{"UserName", in.UserName}, {"Password", in.Password}, {"RoleId", in.RoleID}} {
		if required.value == nil {
			bad.add(r.missing(required.name))
		}
	}
	if err := bad.err(); err != nil {
		return nil, err
	}
	if err := s.checkAccountFields(r, &in, nil); err != nil {
		return nil, err
	}
	var wanted auth.Account
	in.apply(&wanted)
	a, err := s.opts.Auth.Create(wanted, *in.Password)
	if err != nil {
		return nil, accountProblem(r, wanted.Name, err)
	}
	r.summary = "create account " + a.Name
	body := newAccountResource(a)
	return created(body.URI, body), nil
}

func (s *Service) patchAccount(r *request) (any, error) {
	a, err := s.findAccount(r)
	if err != nil {
		return nil, err
	}
	var in accountFields
	if err := s.decode(r, &in); err != nil {
		return nil, err
	}
	if in != (accountFields{Password: in.Password}) && !r.manages(configureUsers) {
		if r.caller.PasswordChangeRequired {
			return nil, r.passwordChangeRequired()
		}
		return nil, msgInsufficientPrivilege.with().because("it may change only its own Password")
	}
	if err := s.checkAccountFields(r, &in, a.Systems); err != nil {
		return nil, err
	}
	r.summary = "change account " + a.Name
	_, err = s.opts.Auth.Update(a.ID, auth.Change{Password: in.Password, KeepSession: r.caller.SessionID, Edit: in.apply})
	return nil, accountProblem(r, valueOr(in.UserName, a.Name), err)
}

func (s *Service) deleteAccount(r *request) (any, error) {
	a, err := s.findAccount(r)
	if err != nil {
		return nil, err
	}
	r.summary = "delete account " + a.Name
	if err := s.opts.Auth.Delete(a.ID); err != nil {
		return nil, accountProblem(r, a.Name, err)
	}
	return nil, s.events.remove(func(sub *subscription) bool { return sub.Owner == a.ID })
}

func accountProblem(r *request, name string, err error) error {
	switch {
	case errors.Is(err, auth.ErrName):
		return r.badFormat("UserName", name).because(err.Error())
	case errors.Is(err, auth.ErrPassword):
		return r.badFormat("Password", "").because(err.Error())
	case errors.Is(err, auth.ErrExists):
		return msgAlreadyExists.with("ManagerAccount", "UserName", name).at("UserName")
	case errors.Is(err, auth.ErrLimit):
		return msgCreateLimit.with().because(err.Error())
	case errors.Is(err, auth.ErrConfigured), errors.Is(err, auth.ErrLastAdministrator):
		return msgInUse.with().because(err.Error())
	case errors.Is(err, auth.ErrNotFound):
		return r.notFound()
	}
	return err
}
