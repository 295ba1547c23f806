package redfish

import "github.com/vino-bmc/vino-bmc/auth"

var roleIDs = []string{string(auth.Administrator), string(auth.Operator), string(auth.ReadOnly)}

var privilegeNames = []struct {
	privilege auth.Privilege
	name      string
}{
	{login, "Login"},
	{configureManager, "ConfigureManager"},
	{configureUsers, "ConfigureUsers"},
	{configureComponents, "ConfigureComponents"},
	{configureSelf, "ConfigureSelf"},
}

var rolePath = RootPath.Sub("AccountService/Roles/{role}")

func init() {
	register(FeaturesFull, []Resource{
		{Path: RootPath.Sub("AccountService/Roles"), Schema: "RoleCollection", Linked: true, Get: Allow(login, listRoles)},
		{Path: rolePath, Schema: "Role.v1_3_3", Get: Allow(login, getRole)},
	})
}

func listRoles(r *Request) (any, error) {
	return listOf(r, "Roles", roleIDs, func(id string) string { return id }), nil
}

type roleResource struct {
	Common
	RoleID             string `json:"RoleId"`
	IsPredefined       bool
	AssignedPrivileges []string
}

func getRole(r *Request) (any, error) {
	id := r.Param("role")
	role := roleResource{Common: r.Common(id + " role"), RoleID: id, IsPredefined: true}
	for _, p := range privilegeNames {
		if auth.Role(id).Has(p.privilege) {
			role.AssignedPrivileges = append(role.AssignedPrivileges, p.name)
		}
	}
	if role.AssignedPrivileges == nil {
		return nil, r.NotFound()
	}
	return role, nil
}
