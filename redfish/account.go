package redfish

import (
	"errors"
	"fmt"
	"slices"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/redfish/internal/odata"
)

const accountSchema = "ManagerAccount.v1_14_1"

var accountPath = RootPath.Sub("AccountService/Accounts/{account}")

func init() {
	register(FeaturesFull, []Resource{
		{
			Path: RootPath.Sub("AccountService/Accounts"), Schema: "ManagerAccountCollection", Linked: true,
			Get:  Allow(login, listAccounts),
			Post: Allow(configureUsers, with(decoded[accountFields], createAccount)),
		},
		{
			Path: accountPath, Schema: accountSchema,
			Get:    Allow(configureSelf, with(findAccount, getAccount)),
			Patch:  Allow(configureSelf, with(findAccount, patchAccount)),
			Delete: Allow(configureUsers, with(findAccount, deleteAccount)),
		},
		{Path: oemSchemaPath, Get: Allow(login, getOEMSchema)},
	})
}

// listAccounts lists only those that the caller may read.
func listAccounts(r *Request) (any, error) {
	accounts := []*auth.Account{r.caller.Account}
	if r.manages(configureUsers) {
		accounts = r.opts.Auth.Accounts()
	}
	return listOf(r, "Accounts", accounts, func(a *auth.Account) string { return a.ID }), nil
}

type accountResource struct {
	Common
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

// ETag also changes with the password, which the body does not show.
func (a accountResource) ETag(body []byte) string {
	return odata.ETagOf(fmt.Appendf(nil, "%s%d", body, a.revision))
}

func newAccountResource(r *Request, a *auth.Account) accountResource {
	body := accountResource{
		Common:                 odata.NewCommon(accountSchema, r.uriOf(accountPath, a.ID), "User account"),
		UserName:               a.Name,
		RoleID:                 string(a.Role),
		AccountTypes:           []string{"Redfish"},
		Enabled:                !a.Disabled,
		PasswordChangeRequired: a.PasswordChangeRequired,
		Oem:                    newAccountOEM(a),
		revision:               a.Revision,
	}
	body.Links.Role = link{r.uriOf(rolePath, body.RoleID)}
	return body
}

func findAccount(r *Request) (*auth.Account, error) {
	id := r.Param("account")
	if err := r.ownOr(configureUsers, id); err != nil {
		return nil, err
	}
	a, err := r.opts.Auth.Account(id)
	if err != nil {
		return nil, r.NotFound()
	}
	return a, nil
}

func getAccount(r *Request, a *auth.Account) (any, error) {
	return newAccountResource(r, a), nil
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
func checkAccountFields(r *Request, in *accountFields, known []string) error {
	var bad odata.Problems
	bad.Add(r.OneOf("RoleId", in.RoleID, roleIDs...))
	if valueOr(in.Locked, false) {
		bad.Add(r.OutOfRange("Locked", "true").Because("set Enabled to false instead"))
	}
	if in.AccountTypes != nil && !slices.Equal(*in.AccountTypes, []string{"Redfish"}) {
		bad.Add(r.OutOfRange("AccountTypes", fmt.Sprint(*in.AccountTypes)).Because("the only type is Redfish"))
	}
	if err := bad.Err(); err != nil || in.Oem == nil {
		return err
	}
	return resolveSystems(r, in.Oem.VinoBMC.Systems.Value, known)
}

func (in *accountFields) apply(a *auth.Account) {
	a.Name = valueOr(in.UserName, a.Name)
	a.Role = auth.Role(valueOr(in.RoleID, string(a.Role)))
	a.Disabled = !valueOr(in.Enabled, !a.Disabled)
	a.PasswordChangeRequired = valueOr(in.PasswordChangeRequired, a.PasswordChangeRequired)
	if in.Oem != nil {
		// Unlike slices.Sorted, these keep an empty list apart from nil.
		a.Systems = slices.Clone(in.Oem.VinoBMC.Systems.Value)
		slices.Sort(a.Systems)
		a.Systems = slices.Compact(a.Systems)
	}
}

func createAccount(r *Request, in accountFields) (any, error) {
	var bad odata.Problems
	for _, required := range []struct {
		name  string
		value *string
	}{{"UserName", in.UserName}, {"Password", in.Password}, {"RoleId", in.RoleID}} {
		if required.value == nil {
			bad.Add(r.Missing(required.name))
		}
	}
	if err := bad.Err(); err != nil {
		return nil, err
	}
	if err := checkAccountFields(r, &in, nil); err != nil {
		return nil, err
	}
	var wanted auth.Account
	in.apply(&wanted)
	a, err := r.opts.Auth.Create(wanted, *in.Password)
	if err != nil {
		return nil, accountProblem(r, wanted.Name, err)
	}
	r.Summary = "create account " + a.Name
	body := newAccountResource(r, a)
	return odata.Created(body.URI, body), nil
}

func patchAccount(r *Request, a *auth.Account) (any, error) {
	var in accountFields
	if err := r.Decode(&in); err != nil {
		return nil, err
	}
	if in != (accountFields{Password: in.Password}) && !r.manages(configureUsers) {
		if r.caller.PasswordChangeRequired {
			return nil, r.passwordChangeRequired()
		}
		return nil, odata.InsufficientPrivilege.With().Because("it may change only its own Password")
	}
	if err := checkAccountFields(r, &in, a.Systems); err != nil {
		return nil, err
	}
	r.Summary = "change account " + a.Name
	_, err := r.opts.Auth.Update(a.ID, auth.Change{Password: in.Password, KeepSession: r.caller.SessionID, Edit: in.apply})
	return nil, accountProblem(r, valueOr(in.UserName, a.Name), err)
}

func deleteAccount(r *Request, a *auth.Account) (any, error) {
	r.Summary = "delete account " + a.Name
	if err := r.opts.Auth.Delete(a.ID); err != nil {
		return nil, accountProblem(r, a.Name, err)
	}
	return nil, r.unsubscribe(a.ID)
}

func accountProblem(r *Request, name string, err error) error {
	switch {
	case errors.Is(err, auth.ErrName):
		return r.BadFormat("UserName", name).Saying(err.Error())
	case errors.Is(err, auth.ErrPassword):
		return r.BadFormat("Password", "").Saying(err.Error())
	case errors.Is(err, auth.ErrExists):
		return odata.ResourceAlreadyExists.With("ManagerAccount", "UserName", name).At("UserName")
	case errors.Is(err, auth.ErrLimit):
		return odata.CreateLimitReachedForResource.With().Because(err.Error())
	case errors.Is(err, auth.ErrConfigured), errors.Is(err, auth.ErrLastAdministrator):
		return odata.ResourceInUse.With().Because(err.Error())
	case errors.Is(err, auth.ErrNotFound):
		return r.NotFound()
	}
	return err
}
