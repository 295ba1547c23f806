package lab_test

import (
	"reflect"
	"regexp"
	"strings"
	"testing"

	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

func TestTheReferenceHasEveryField(t *testing.T) {
	page := readFile("../../../docs/vino.md")
	var walk func(reflect.Type)
	walk = func(typ reflect.Type) {
		switch typ.Kind() {
		case reflect.Pointer, reflect.Slice:
			walk(typ.Elem())
		case reflect.Struct:
			for field := range typ.Fields() {
				name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
				if name == "" || name == "-" || typ == reflect.TypeFor[v1.NamespacedName]() {
					continue
				}
				if !regexp.MustCompile("[`.]" + name + "[`.[]").MatchString(page) {
					t.Errorf("docs/vino.md lacks %s of %s", name, typ)
				}
				walk(field.Type)
			}
		}
	}
	walk(reflect.TypeFor[v1.VinoSpec]())
	walk(reflect.TypeFor[v1.DiskDrive]())
}
