package redfish

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/vino-bmc/vino-bmc/redfish/internal/odata"
	"github.com/vino-bmc/vino-bmc/vm"
)

// A layout is the resources of one profile, at that profile's paths. It never
// changes and holds no state of a service.
type layout struct {
	profile    Profile
	router     *odata.Router
	byPath     map[Path]*route
	byPattern  map[string]*route
	schemas    []string
	attributes []attribute
}

// A route is a resource as a layout serves it.
type route struct {
	Resource
	pattern string
	// ofMachine tells that the first placeholder names a machine. fixedID, if
	// set, stands there in place of the machine's UUID.
	ofMachine bool
	fixedID   string
	lenient   bool
	methods   map[string]Operation
	allow     string // the Allow header
	children  map[string]Path
}

// alwaysStrict are the services where a guess at what was meant could let someone in.
var alwaysStrict = []Path{RootPath.Sub("AccountService"), RootPath.Sub("SessionService"), RootPath.Sub("EventService")}

func newLayout(p Profile, hasTLS bool) (*layout, error) {
	if p.Media == nil {
		p.Media = defaultMedia
	}
	p.DefaultIndicator = cmp.Or(p.DefaultIndicator, "Off")
	if err := p.check(); err != nil {
		return nil, err
	}
	l := &layout{profile: p, attributes: p.attributes(), byPath: map[Path]*route{}, byPattern: map[string]*route{}}
	offered := slices.DeleteFunc(slices.Clone(standard), func(r Resource) bool { return r.features < p.Features || r.needsTLS && !hasTLS })
	offered = append(offered, p.Resources...)
	for _, r := range offered {
		rt := p.route(r)
		l.byPath[r.Path], l.byPattern[rt.pattern] = rt, rt
		l.schemas = append(append(l.schemas, r.Schema), r.Embeds...)
	}
	for _, r := range offered {
		if above, name := r.Path.parent(); r.Linked && l.byPath[above] != nil {
			l.byPath[above].children[name] = r.Path
		}
	}
	for _, rule := range p.Rules {
		if rt := l.byPath[rule.Path]; rt == nil || rt.methods[rule.Method].handle == nil {
			return nil, fmt.Errorf("a rule is for %s %s, which is not served", rule.Method, p.route(Resource{Path: rule.Path}).pattern)
		}
	}
	l.schemas = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(l.schemas))), func(s string) bool { return s == "" })
	l.router = odata.NewRouter(maps.Keys(l.byPattern))
	return l, nil
}

// route places a resource, and puts the profile's rules in front of its handlers.
func (p *Profile) route(r Resource) *route {
	at := p.place(r.Path)
	rt := &route{Resource: r, ofMachine: at.owner != ownerNone, methods: map[string]Operation{}, children: map[string]Path{}}
	switch {
	case at.owner == ownerSystem:
		rt.pattern, rt.fixedID = "/redfish/v1/Systems/{system}", p.SystemID
	case at.owner == ownerManager:
		rt.pattern, rt.fixedID = "/redfish/v1/Managers/{system}", p.ManagerID
	case at.owner == ownerChassis && len(p.Chassis) == 0:
		rt.pattern, rt.fixedID = "/redfish/v1/Chassis/{system}", p.ChassisID
	case at.owner == ownerChassis:
		rt.pattern, rt.ofMachine = "/redfish/v1/Chassis/{chassis}", false
	}
	rt.pattern += at.below
	rt.lenient = p.Lenient && !slices.ContainsFunc(alwaysStrict, func(service Path) bool { return strings.HasPrefix(r.Path.below, service.below) })

	var allowed []string
	offer := func(op Operation, methods ...string) {
		if op.handle == nil {
			return
		}
		for _, rule := range p.Rules {
			if rule.Path == r.Path && rule.Method == methods[0] {
				op.handle = rule.Wrap(op.handle)
			}
		}
		for _, method := range methods {
			rt.methods[method], allowed = op, append(allowed, method)
		}
	}
	offer(r.Get, http.MethodGet, http.MethodHead)
	offer(r.Post, http.MethodPost)
	offer(r.Patch, http.MethodPatch)
	offer(r.Delete, http.MethodDelete)
	rt.allow = strings.Join(allowed, ", ")
	return rt
}

// unalias returns the URI that a clean path stands for.
func (p *Profile) unalias(uri string) string {
	if proper, ok := p.Aliases[uri]; ok {
		return proper
	}
	if i := strings.LastIndexByte(uri, '/'); i > 0 && p.Aliases[uri[:i]] != "" {
		return p.Aliases[uri[:i]] + uri[i:]
	}
	return uri
}

// place returns where the profile serves a standard path.
func (p *Profile) place(standard Path) Path {
	if moved, ok := p.Moved[standard]; ok {
		return moved
	} else if standard.below == "" {
		return standard
	}
	above, name := standard.parent()
	return p.place(above).Sub(name)
}

// uriOf returns the URI of a path, with values for its placeholders, of which a
// machine's is its UUID. It returns "" if the path is not served, so no link is dead.
func (l *layout) uriOf(p Path, values ...string) string {
	rt := l.byPath[p]
	if rt == nil {
		return ""
	} else if rt.fixedID != "" {
		values = append([]string{rt.fixedID}, values[1:]...)
	}
	return odata.Fill(rt.pattern, values...)
}

func (l *layout) linkTo(p Path, values ...string) link { return link{l.uriOf(p, values...)} }

// linksTo is linkTo for a property that is a list.
func (l *layout) linksTo(p Path, values ...string) []link {
	return slices.DeleteFunc([]link{l.linkTo(p, values...)}, func(to link) bool { return to.URI == "" })
}

// linkMachines links to the system, manager or chassis of each machine.
func (l *layout) linkMachines(p Path, machines []*vm.Machine) []link {
	return linkEach(machines, func(m *vm.Machine) string { return l.uriOf(p, m.UUID) })
}
