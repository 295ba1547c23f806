package redfish

import (
	"strconv"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/redfish/internal/odata"
)

func init() {
	register(FeaturesFull, []Resource{{
		Path: RootPath.Sub("AccountService"), Schema: "AccountService.v1_18_1", Linked: true,
		Get:   Allow(login, getAccountService),
		Patch: Allow(configureUsers, with(decoded[accountServicePatch], patchAccountService)),
	}})
}

type accountService struct {
	Common
	Status                               status
	ServiceEnabled                       bool
	MinPasswordLength, MaxPasswordLength int
	// These are zero: no account is ever locked.
	AccountLockoutThreshold, AccountLockoutDuration, AccountLockoutCounterResetAfter int
	SupportedAccountTypes                                                            []string
}

func getAccountService(r *Request) (any, error) {
	return accountService{
		Common:                r.Common("Account service"),
		Status:                statusOK,
		ServiceEnabled:        true,
		MinPasswordLength:     auth.MinPasswordLength,
		MaxPasswordLength:     auth.MaxPasswordLength,
		SupportedAccountTypes: []string{"Redfish"},
	}, nil
}

type accountServicePatch struct {
	ServiceEnabled                       *bool
	MinPasswordLength, MaxPasswordLength *int

	AccountLockoutThreshold, AccountLockoutDuration, AccountLockoutCounterResetAfter *int
}

// patchAccountService confirms the policy that there is, and says why it takes no other.
func patchAccountService(r *Request, in accountServicePatch) (any, error) {
	var bad odata.Problems
	only := func(name string, value *int, want int, why string) {
		if valueOr(value, want) != want {
			bad.Add(r.OutOfRange(name, strconv.Itoa(*value)).Because("it is always " + strconv.Itoa(want) + why))
		}
	}
	const noLockout = ", since a lockout would let a guesser stop every client that shares the account"
	only("AccountLockoutThreshold", in.AccountLockoutThreshold, 0, noLockout)
	only("AccountLockoutDuration", in.AccountLockoutDuration, 0, noLockout)
	only("AccountLockoutCounterResetAfter", in.AccountLockoutCounterResetAfter, 0, noLockout)
	only("MinPasswordLength", in.MinPasswordLength, auth.MinPasswordLength, "")
	only("MaxPasswordLength", in.MaxPasswordLength, auth.MaxPasswordLength, "")
	if !valueOr(in.ServiceEnabled, true) {
		bad.Add(r.OutOfRange("ServiceEnabled", "false").Because("it would lock everyone out"))
	}
	r.Summary = "confirm the account policy"
	return nil, bad.Err()
}
