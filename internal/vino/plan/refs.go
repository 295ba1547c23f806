package plan

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/vino-bmc/vino-bmc/internal/strictyaml"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

// read returns the data of the object that a field refers to, which must have
// key. It tries each kind in turn.
func (c *compiler) read(field string, ref v1.NamespacedName, key string, kinds ...string) (map[string]string, bool) {
	if ref.Name == "" {
		c.Add(field+".name", "", "is required")
		return nil, false
	}
	ref.Namespace = cmp.Or(ref.Namespace, c.Name.Namespace)
	for _, kind := range kinds {
		data, err := c.opts.Read(kind, ref)
		switch {
		case errors.Is(err, ErrNotFound):
			continue
		case err != nil:
			c.Add(field, ref, "%v", err)
		case data[key] == "":
			c.Add(field, ref, "the %s has nothing under the key %q", kind, key)
		default:
			return data, true
		}
		return nil, false
	}
	c.Add(field, ref, "there is no such %s", strings.Join(kinds, " or "))
	return nil, false
}

// config returns one of the ConfigMaps that upstream ViNO knows by name, from
// the Vino's namespace or else the runtime one.
func (c *compiler) config(name string) (text string, found bool) {
	for _, namespace := range slices.Compact([]string{c.Name.Namespace, c.namespace}) {
		data, err := c.opts.Read(KindConfigMap, v1.NamespacedName{Name: name, Namespace: namespace})
		if errors.Is(err, ErrNotFound) {
			continue
		}
		key := strings.TrimPrefix(name, "vino-") + ".yaml"
		if err != nil {
			c.Add(name, "", "%v", err)
		} else if _, ok := data[key]; !ok && name == FlavorsName {
			c.Add(name, "", "the ConfigMap lacks the key %q", key)
		}
		return data[key], true
	}
	return "", false
}

// FlavorsName is the ConfigMap that holds the size of each role.
const FlavorsName = "vino-flavors"

const networkTemplatesName = "vino-network-templates"

func (c *compiler) warnOfJinja() {
	for _, name := range []string{"vino-flavor-templates", networkTemplatesName, "vino-storage-templates"} {
		if _, found := c.config(name); found {
			c.Warnings.Add(name, "", "this ConfigMap is ignored: Jinja templates are not supported, and built-in definitions are used")
		}
	}
}

// size is the resolved size of a machine.
type size struct {
	vcpus, rootGB int
	memoryMiB     int64
	hugepages     bool
}

const (
	maxVCPUs     = 1024
	maxDiskGB    = 1_000_000
	minMemoryMiB = 16
	maxMemoryMiB = 16 << 20
)

// flavors returns the sizes in the vino-flavors ConfigMap, by role.
func (c *compiler) flavors() map[string]size {
	var file struct {
		Flavors map[string]v1.Resources `json:"flavors"`
	}
	text, _ := c.config(FlavorsName)
	c.Problems = append(c.Problems, strictyaml.Unmarshal([]byte(text), FlavorsName, &file)...)
	sizes := map[string]size{}
	for _, name := range slices.Sorted(maps.Keys(file.Flavors)) {
		sizes[name] = c.resize(FlavorsName+".flavors."+name, defaultSize(name), file.Flavors[name])
	}
	return sizes
}

// defaultSize returns upstream's flavors. Any other role is sized like a worker.
func defaultSize(role string) size {
	if role == "master" {
		return size{vcpus: 1, memoryMiB: 4096, rootGB: 30}
	}
	return size{vcpus: 1, memoryMiB: 2048, rootGB: 10}
}

// resize lays the fields that r sets over s.
func (c *compiler) resize(field string, s size, r v1.Resources) size {
	s.vcpus, s.rootGB = cmp.Or(r.VCPUs, s.vcpus), cmp.Or(r.RootSize, s.rootGB)
	if !c.checkBetween(field+".vcpus", s.vcpus, 1, maxVCPUs) {
		s.vcpus = 1
	}
	if !c.checkBetween(field+".rootSize", s.rootGB, 1, maxDiskGB) {
		s.rootGB = 1
	}
	if r.Hugepages != nil {
		s.hugepages = *r.Hugepages
	}
	if r.Memory != nil {
		if mib := memoryMiB(*r.Memory); mib >= minMemoryMiB && mib <= maxMemoryMiB {
			s.memoryMiB = int64(math.Ceil(mib))
		} else {
			c.Add(field+".memory", r.Memory, "must be a number of GiB or a quantity such as 1536Mi, from 16Mi to 16Ti")
		}
	}
	return s
}

// memoryMiB returns zero for what it cannot read.
func memoryMiB(memory intstr.IntOrString) float64 {
	text := strings.ReplaceAll(memory.String(), " ", "")
	if gib, err := strconv.ParseFloat(text, 64); err == nil {
		return gib * 1024
	}
	// An exponent that is too large for a float makes ParseQuantity very slow.
	if strings.ContainsAny(text, "eE") {
		return 0
	}
	quantity, _ := resource.ParseQuantity(strings.TrimSuffix(text, "B"))
	return quantity.AsApproximateFloat64() / (1 << 20)
}

func numberIn(text string, low, high int) (int, bool) {
	n, err := strconv.Atoi(strings.TrimSpace(text))
	return n, err == nil && n >= low && n <= high
}
