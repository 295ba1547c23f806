package redfishtest

import (
	"encoding/xml"
	"maps"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const rootURI = "/redfish/v1/"

// Site holds every resource that can be reached from a service's root, by URI.
type Site map[string]Response

// Crawl follows every link from the root. Beyond JSON Schema, it checks the
// rules of Redfish that span resources: links, URIs, ids, actions and headers.
func (c Client) Crawl() Site {
	c.T.Helper()
	cr := crawler{Client: c, site: Site{}, queue: []string{rootURI}, namespaces: c.namespaces(), schemas: schemaSet{}}
	for ; len(cr.queue) > 0; cr.queue = cr.queue[1:] {
		if uri := cr.queue[0]; cr.site[uri].Status == 0 {
			cr.visit(uri)
		}
	}
	for _, l := range cr.links {
		cr.checkLinkType(l)
	}
	return cr.site
}

type crawler struct {
	Client
	site       Site
	queue      []string
	links      []foundLink
	namespaces []string
	schemas    schemaSet
}

// foundLink is a reference from one resource to another.
type foundLink struct {
	from, property, to string
	want               string // the type that the schema calls for, if it says
}

// namespaces returns the schemas that $metadata includes.
func (c Client) namespaces() []string {
	var doc struct {
		Includes []struct {
			Namespace string `xml:",attr"`
		} `xml:"Reference>Include"`
	}
	if err := xml.Unmarshal(c.Get(rootURI+"$metadata").Body, &doc); err != nil {
		c.T.Fatalf("$metadata: %v", err)
	}
	var names []string
	for _, include := range doc.Includes {
		names = append(names, include.Namespace)
	}
	return names
}

var safeURI = regexp.MustCompile(`^/redfish/v1/[\w$.:/-]*$`)

func (c *crawler) visit(uri string) {
	if !safeURI.MatchString(uri) || uri != rootURI && strings.HasSuffix(uri, "/") {
		c.T.Errorf("%q is not a plain URI of this service", uri)
		return
	}
	resp := c.Do(http.MethodGet, uri, "")
	if c.site[uri] = resp; resp.Status != http.StatusOK {
		c.T.Errorf("dead link %s: %d %s", uri, resp.Status, resp.Body)
		return
	}
	body, _ := resp.value().(map[string]any)
	c.checkHeaders(uri, resp)
	// A registry is a file, not a resource.
	if !strings.HasSuffix(resp.typeName(), "Registry") {
		c.checkIdentity(uri, resp)
		c.checkURIAndMethods(uri, resp)
		c.checkActions(uri, body)
	}
	if resp.Text("Members") != Absent && resp.Text("Members@odata.nextLink") == Absent {
		resp.Has("Members@odata.count", strconv.Itoa(len(resp.Members())))
	}
	c.walkMembers(uri, "", body, c.schemas.ofType(resp.Text("@odata.type")))
}

// typeName returns the last part of @odata.type, such as "ComputerSystem".
func (r Response) typeName() string { return strings.TrimPrefix(path.Ext(r.Text("@odata.type")), ".") }

func (c *crawler) checkHeaders(uri string, resp Response) {
	namespace := strings.TrimSuffix(strings.TrimPrefix(resp.Text("@odata.type"), "#"), "."+resp.typeName())
	if !slices.Contains(c.namespaces, namespace) {
		c.T.Errorf("%s: $metadata does not include %s", uri, namespace)
	}
	for name, pattern := range map[string]string{
		"OData-Version": `^4\.0$`,
		"Content-Type":  `^application/json`,
		"Cache-Control": `.`,
		"Allow":         `^GET, HEAD`,
		"ETag":          `^(W/)?"[!#-~]+"$`,
		"Link":          `/` + regexp.QuoteMeta(namespace) + `\.json>; rel=describedby$`,
	} {
		if got := resp.Header.Get(name); !regexp.MustCompile(pattern).MatchString(got) {
			c.T.Errorf("%s: header %s is %q, want %s", uri, name, got, pattern)
		}
	}
}

func (c *crawler) checkIdentity(uri string, resp Response) {
	resp.Has("@odata.id", uri, "@odata.etag", resp.Header.Get("ETag"), "@Redfish.Copyright", Absent)
	if uri != rootURI && resp.Text("Members") == Absent {
		resp.Has("Id", path.Base(uri))
	}
	if password := resp.Text("Password"); password != Absent && password != "null" {
		c.T.Errorf("%s shows a password", uri)
	}
}

// checkURIAndMethods compares them with the schema's.
func (c *crawler) checkURIAndMethods(uri string, resp Response) {
	def := c.schemas.definition(resp.typeName()+".json", resp.typeName())
	if def == nil {
		return // no test data, or it has only the versioned schema
	}
	// A settings resource lies below the one that it changes.
	matches := func(pattern string) bool { return matchesURI(pattern, strings.TrimSuffix(uri, "/Settings")) }
	if !slices.ContainsFunc(def.URIs, matches) {
		c.T.Errorf("%s is not a standard URI of a %s", uri, resp.typeName())
	}
	if slices.ContainsFunc(def.URIsDeprecated, matches) && !slices.Contains(deprecatedButUsed, resp.typeName()) {
		c.T.Errorf("%s is a deprecated URI", uri)
	}
	for method, allowed := range map[string]bool{"POST": def.Insertable, "PATCH": def.Updatable, "DELETE": def.Deletable} {
		if !allowed && strings.Contains(resp.Header.Get("Allow"), method) {
			c.T.Errorf("%s allows %s, which its schema forbids", uri, method)
		}
	}
}

// matchesURI compares a URI with a pattern that has {placeholders}.
func matchesURI(pattern, uri string) bool {
	return slices.EqualFunc(strings.Split(pattern, "/"), strings.Split(uri, "/"), func(want, got string) bool {
		return want == got || strings.HasPrefix(want, "{")
	})
}

func (c *crawler) checkActions(uri string, body map[string]any) {
	actions, _ := body["Actions"].(map[string]any)
	for name, action := range actions {
		if name == "Oem" {
			continue
		}
		target := textAt(action, "target")
		if want := uri + "/Actions/" + strings.TrimPrefix(name, "#"); target != want {
			c.T.Errorf("%s: the target of %s is %q, want %s", uri, name, target, want)
		}
		for member := range action.(map[string]any) {
			if member != "target" && member != "title" && !strings.Contains(member, "@Redfish.") {
				c.T.Errorf("%s: %s has the stray property %s", uri, name, member)
			}
		}
		// The target is alive if it asks for a POST.
		if resp := c.Do(http.MethodGet, target, ""); resp.Status != http.StatusMethodNotAllowed || resp.Header.Get("Allow") != http.MethodPost {
			c.T.Errorf("GET %s: %d, Allow %q", target, resp.Status, resp.Header.Get("Allow"))
		}
	}
}

// walkMembers checks the properties of an object. Its schema may be nil.
func (c *crawler) walkMembers(uri, prefix string, object map[string]any, of *schema) {
	for _, name := range slices.Sorted(maps.Keys(object)) {
		property := of.property(name)
		if fault := property.faultOf(name, object[name]); fault != "" {
			c.T.Errorf("%s: %s %s", uri, prefix+name, fault)
		}
		c.walk(uri, prefix+name, object[name], property)
	}
}

// walk checks the value at a JSON pointer of a resource, and finds its links.
func (c *crawler) walk(uri, pointer string, v any, of *schema) {
	switch v := v.(type) {
	case []any:
		for i, item := range v {
			c.walk(uri, pointer+"/"+strconv.Itoa(i), item, of)
		}
	case map[string]any:
		c.walkObject(uri, pointer, v, of)
	case string:
		if of, _ = c.schemas.resolve(of); of != nil && of.EnumDeprecated[v] != "" {
			c.T.Errorf("%s: the value %s of %s is deprecated", uri, v, pointer)
		}
	}
}

func (c *crawler) walkObject(uri, pointer string, object map[string]any, of *schema) {
	of, resourceType := c.schemas.resolve(of)
	id := textAt(object, "@odata.id")
	switch {
	case strings.Contains(id, "#"):
		if id != uri+"#/"+pointer || textAt(object, "MemberId") != path.Base(pointer) {
			c.T.Errorf("%s: the object at %s calls itself %s, member %v", uri, pointer, id, object["MemberId"])
		}
	case id != "":
		if len(object) > 1 && object["@odata.type"] == nil {
			c.T.Errorf("%s: the link at %s holds more than @odata.id", uri, pointer)
		}
		c.queue = append(c.queue, id)
		c.links = append(c.links, foundLink{uri, pointer, id, resourceType})
		return
	case strings.HasPrefix(pointer, "Location/") && object["Uri"] != nil:
		c.queue = append(c.queue, textAt(object, "Uri"))
	}
	c.walkMembers(uri, pointer+"/", object, of)
}

func (c *crawler) checkLinkType(l foundLink) {
	if got := c.site[l.to].typeName(); l.want != "" && got != l.want {
		c.T.Errorf("%s: %s leads to a %s, want a %s", l.from, l.property, got, l.want)
	}
}
