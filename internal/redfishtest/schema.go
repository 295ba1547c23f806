// Package redfishtest checks Redfish responses against DMTF's JSON schemas,
// which are kept outside the repository.
package redfishtest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const (
	dataVariable = "VINO_BMC_TEST_DATA"
	schemaBase   = "http://redfish.dmtf.org/schemas/v1/"
)

// DataFile returns the path of a published file, such as
// "registries/Base.1.22.1.json". Without the test data it skips the test.
func DataFile(t testing.TB, name string) string {
	t.Helper()
	if os.Getenv(dataVariable) == "" {
		t.Skipf("%s is not set", dataVariable)
	}
	return dataPath(name)
}

func dataPath(name string) string { return filepath.Join(os.Getenv(dataVariable), "redfish", name) }

// Transport returns a transport that fails the test for each JSON response that
// [Validate] rejects. Without the test data it only passes requests on. A nil
// next means that of [Plain].
func Transport(t testing.TB, next http.RoundTripper) http.RoundTripper {
	if next == nil {
		next = Plain.Transport
	}
	return &transport{t, next}
}

type transport struct {
	t    testing.TB
	next http.RoundTripper
}

func (v *transport) RoundTrip(r *http.Request) (*http.Response, error) {
	resp, err := v.next.RoundTrip(r)
	if err != nil || !describedBySchema(r, resp) {
		return resp, err
	}
	body, err := io.ReadAll(resp.Body)
	resp.Body.Close()
	if err != nil {
		return nil, err
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))
	if _, action, ok := strings.Cut(r.URL.Path, "/Actions/"); ok && resp.StatusCode == http.StatusOK {
		err = validateActionResponse(action, body)
	} else if len(body) > 0 {
		err = Validate(body)
	}
	if err != nil {
		v.t.Errorf("%s %s: %v", r.Method, r.URL.RequestURI(), err)
	}
	return resp, nil
}

// validateActionResponse checks what an action such as
// "CertificateService.GenerateCSR" returns, which names no type of its own.
func validateActionResponse(action string, body []byte) error {
	schema, name, _ := strings.Cut(action, ".")
	files, _ := filepath.Glob(dataPath("json-schema/" + schema + ".v1_*.json"))
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(body))
	if err != nil || len(files) == 0 {
		return err
	}
	return check(filepath.Base(files[0])+"#/definitions/"+name+"Response", doc)
}

// describedBySchema leaves out the two documents without a type, and answers to
// $select, which may lack required properties.
func describedBySchema(r *http.Request, resp *http.Response) bool {
	mediaType, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	p := strings.TrimSuffix(r.URL.Path, "/")
	if mediaType != "application/json" || !strings.HasPrefix(p, "/redfish/v1") {
		return false
	}
	return resp.StatusCode >= 400 || p != "/redfish/v1/odata" && !r.URL.Query().Has("$select")
}

// Validate checks an error, or a resource against the schema that its
// @odata.type names, along with its annotations and expanded resources. Without
// the test data it checks only that the body is JSON.
func Validate(body []byte) error {
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(body))
	if err != nil || os.Getenv(dataVariable) == "" {
		return err
	}
	object, _ := doc.(map[string]any)
	switch {
	case object["error"] != nil:
		return errors.Join(check("redfish-error.v1_0_2.json", doc), checkNested(doc))
	case object["@odata.type"] != nil:
		return checkNested(doc)
	default:
		return errors.New("the body is neither an error nor an object with an @odata.type")
	}
}

// annotations maps the annotations that a resource's schema lets through
// unchecked to their own schemas.
var annotations = map[string]string{
	"@Message.ExtendedInfo":              "Message.v1_3_0.json#/definitions/Message",
	"@Redfish.Settings":                  "Settings.v1_4_0.json#/definitions/Settings",
	"@Redfish.SettingsApplyTime":         "Settings.v1_4_0.json#/definitions/PreferredApplyTime",
	"@Redfish.OperationApplyTimeSupport": "Settings.v1_4_0.json#/definitions/OperationApplyTimeSupport",
}

// checkNested checks every typed object and annotation in v.
func checkNested(v any) error {
	var errs []error
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			errs = append(errs, checkNested(item))
		}
	case map[string]any:
		if odataType, ok := v["@odata.type"].(string); ok {
			errs = append(errs, checkType(odataType, v))
		}
		for name, member := range v {
			// Vendors' objects have schemas of their own.
			if name != "Oem" {
				errs = append(errs, checkAnnotation(name, member), checkNested(member))
			}
		}
	}
	return errors.Join(errs...)
}

func checkType(odataType string, v any) error {
	dot := strings.LastIndex(odataType, ".")
	if dot < 0 || odataType[0] != '#' {
		return fmt.Errorf("malformed @odata.type %q", odataType)
	}
	return check(odataType[1:dot]+".json#/definitions/"+odataType[dot+1:], v)
}

func checkAnnotation(name string, v any) error {
	_, term, _ := strings.Cut(name, "@")
	ref, ok := annotations["@"+term]
	if !ok {
		return nil
	}
	items, isList := v.([]any)
	if !isList {
		return check(ref, v)
	}
	var errs []error
	for _, item := range items {
		errs = append(errs, check(ref, item))
	}
	return errors.Join(errs...)
}

var (
	compilerMu sync.Mutex
	compiler   = sync.OnceValue(func() *jsonschema.Compiler {
		c := jsonschema.NewCompiler()
		c.DefaultDraft(jsonschema.Draft7)
		c.AssertFormat()
		c.UseLoader(loader{})
		return c
	})
)

func check(ref string, v any) error {
	compilerMu.Lock()
	schema, err := compiler().Compile(schemaBase + ref) // cached by the compiler
	compilerMu.Unlock()
	if err != nil {
		return fmt.Errorf("no schema %s (only the newest version of each is kept): %w", ref, err)
	}
	return schema.Validate(v)
}

// A loader reads schemas from the test data, never from the network.
type loader struct{}

func schemaPath(url string) string {
	file, _, _ := strings.Cut(url, "#")
	return dataPath("json-schema/" + path.Base(file))
}

func (loader) Load(url string) (any, error) {
	data, err := os.ReadFile(schemaPath(url))
	if err != nil {
		return nil, err
	}
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if object, ok := doc.(map[string]any); ok {
		delete(object, "$schema")
		patchRefs(object)
	}
	return doc, err
}

// patchRefs resolves references to schemas that the data leaves out: an old
// version matches nothing, and any other resource can only be linked to.
func patchRefs(v any) {
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			patchRefs(item)
		}
	case map[string]any:
		for _, member := range v {
			patchRefs(member)
		}
		ref, _ := v["$ref"].(string)
		if !strings.HasPrefix(ref, "http") {
			return
		}
		file := schemaPath(ref)
		if _, err := os.Stat(file); err == nil {
			return
		}
		switch {
		case strings.Contains(filepath.Base(file), ".v1_"):
			delete(v, "$ref")
			v["not"] = map[string]any{}
		case strings.HasSuffix(ref, "/RAIDType"), strings.HasSuffix(ref, "/VolumeType"):
			// These are enumerations, in a schema that SNIA publishes.
			delete(v, "$ref")
			v["type"] = "string"
		default:
			v["$ref"] = schemaBase + "odata-v4.json#/definitions/idRef"
		}
	}
}
