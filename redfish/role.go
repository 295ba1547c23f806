package redfish

import (
	"net/http"

	"github.com/vino-bmc/vino-bmc/auth"
)

const (
	rolesPath = accountServicePath + "/Roles"
	rolePath  = rolesPath + "/{role}"

	rolesType odataType = "#RoleCollection.RoleCollection"
	roleType  odataType = "#Role.v1_3_3.Role"
)

var roleIDs = []string{string(auth.Administrator), string(auth.Operator), string(auth.ReadOnly)}

var privilegeNames = []struct {
	privilege
	name string
}{
	{login, "Login"},
	{configureManager, "ConfigureManager"},
	{configureUsers, "ConfigureUsers"},
	{configureComponents, "ConfigureComponents"},
	{configureSelf, "ConfigureSelf"},
}

func (s *Service) roleFamily() family {
	return family{
		types: []odataType{rolesType, roleType},
		routes: []route{
			{http.MethodGet, rolesPath, login, s.listRoles},
			{http.MethodGet, rolePath, login, s.getRole},
		},
	}
}

func (s *Service) listRoles(*request) (any, error) {
	members := linkEach(roleIDs, func(id string) string { return fill(rolePath, id) })
	return newCollection(rolesType, rolesPath, "Roles", members), nil
}

type roleResource struct {
	resource
	RoleID             string `json:"RoleId"`
	IsPredefined       bool
	AssignedPrivileges []string
}

func (s *Service) getRole(r *request) (any, error) {
	id := r.param("role")
	role := roleResource{resource: newResource(roleType, fill(rolePath, id), id+" role"), RoleID: id, IsPredefined: true}
	for _, p := range privilegeNames {
		if auth.Role(id).Has(p.privilege) {
			role.AssignedPrivileges = append(role.AssignedPrivileges, p.name)
		}
	}
	if role.AssignedPrivileges == nil {
		return nil, r.notFound()
	}
	return role, nil
}
