package lab

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vino-bmc/vino-bmc/internal/strictyaml"
	"github.com/vino-bmc/vino-bmc/internal/vino/plan"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

// documents is what a set of files holds.
type documents struct {
	vino     *v1.Vino
	vinoAt   origin
	objects  []object
	pools    []v1.IPPool
	problems plan.Problems
	warnings plan.Problems
	// ambiguous tells that a problem leaves in doubt which lab is meant.
	ambiguous bool
}

// origin is where a document's fields are.
type origin struct {
	file  string
	lines strictyaml.Lines
}

// object is a Secret or a ConfigMap.
type object struct {
	origin
	kind string
	name v1.NamespacedName
	data map[string]string
	used bool
}

func readDocuments(paths []string, stdin io.Reader) (*documents, error) {
	files, err := listFiles(paths)
	if err != nil {
		return nil, err
	}
	d := &documents{}
	for _, file := range files {
		name, text, err := readFile(file, stdin)
		if err != nil {
			return nil, err
		}
		if err := d.parse(name, text); err != nil {
			return nil, err
		}
	}
	if d.vino == nil && len(d.problems) == 0 {
		return nil, append(d.warnings, strictyaml.Problem{File: strings.Join(paths, ", "), Text: "there is no document of kind Vino"})
	}
	return d, nil
}

// parse notes a file's problems, and fails only if the file is too large to look at.
func (d *documents) parse(file, text string) error {
	nodes, err := strictyaml.Parse(text)
	if errors.Is(err, strictyaml.ErrTooLarge) {
		return plan.Problems{{File: file, Text: err.Error()}}
	}
	for _, node := range nodes {
		d.add(file, node)
	}
	if err != nil {
		d.problems = append(d.problems, strictyaml.Problem{File: file, Text: err.Error() + likelyCause(text, err)})
	}
	return nil
}

// likelyCause points out what editors and web pages leave in a file, which is
// hard to see and which the parser's messages do not name.
func likelyCause(text string, err error) string {
	for i, line := range strings.Split(text, "\n") {
		switch line = strings.TrimLeft(line, " "); {
		case strings.HasPrefix(line, "\t") && !strings.HasPrefix(text, "{"):
			return fmt.Sprintf(" (line %d is indented with a tab, and YAML needs spaces)", i+1)
		case strings.ContainsRune(line, '\u00a0'):
			return fmt.Sprintf(" (line %d has a non-breaking space)", i+1)
		case strings.HasPrefix(line, "```"):
			return fmt.Sprintf(" (line %d is a Markdown fence)", i+1)
		}
	}
	// The parser names the line where the block starts, not the one that breaks it.
	if strings.HasSuffix(err.Error(), "expected key") || strings.HasSuffix(err.Error(), "expected '-' indicator") {
		return " (check the indentation and the quotes from there on)"
	}
	return ""
}

// secondKind returns the line of a mapping's second kind, or zero.
func secondKind(node *yaml.Node) int {
	first := member(node, "kind")
	for i := 0; node.Kind == yaml.MappingNode && i+1 < len(node.Content); i += 2 {
		if node.Content[i].Value == "kind" && node.Content[i+1] != first {
			return node.Content[i].Line
		}
	}
	return 0
}

// member returns the value of a mapping's key, in any letter case. The decoder
// will point out a wrong case later.
func member(node *yaml.Node, key string) *yaml.Node {
	for i := 0; node.Kind == yaml.MappingNode && i+1 < len(node.Content); i += 2 {
		if strings.EqualFold(node.Content[i].Value, key) {
			return node.Content[i+1]
		}
	}
	return &yaml.Node{}
}

func (d *documents) add(file string, node *yaml.Node) {
	here := strictyaml.Problem{File: file, Line: node.Line, Field: "kind", Value: member(node, "kind").Value}
	switch kind := strings.ToLower(here.Value); {
	case node.ShortTag() == "!!null":
	case kind == "":
		here.Text = "is required: each document must be a Kubernetes object"
		d.problems = append(d.problems, here)
	case secondKind(node) != 0:
		d.problems = append(d.problems, strictyaml.Problem{
			File: file, Line: secondKind(node), Field: "kind", Text: "is given twice; put a line with --- between two objects",
		})
	case strings.HasSuffix(kind, "list"):
		for _, item := range member(node, "items").Content {
			d.add(file, cmp.Or(item.Alias, item))
		}
	case kind == "vino" && d.vino != nil:
		here.Text = "is a second Vino, after the one in " + d.vinoAt.file + "; apply one lab at a time"
		d.problems, d.ambiguous = append(d.problems, here), true
	case kind == "vino":
		d.addVino(file, node)
	case kind == "secret":
		var s corev1.Secret
		at := d.decode(file, node, &s)
		d.addObject(at, plan.KindSecret, s.ObjectMeta, s.Data, s.StringData)
	case kind == "configmap":
		var c corev1.ConfigMap
		at := d.decode(file, node, &c)
		d.addObject(at, plan.KindConfigMap, c.ObjectMeta, c.BinaryData, c.Data)
	case kind == "ippool":
		var pool v1.IPPool
		d.decode(file, node, &pool)
		if _, err := plan.NewLeases([]v1.IPPool{pool}); err != nil {
			d.problems = append(d.problems, strictyaml.Problem{File: file, Line: node.Line, Text: err.Error()})
		}
		d.pools = append(d.pools, pool)
	default:
		here.Text = "is ignored"
		d.warnings = append(d.warnings, here)
	}
}

func (d *documents) decode(file string, node *yaml.Node, target any) origin {
	lines, problems := strictyaml.Decode(node, "", target)
	for _, p := range problems {
		p.File = file
		d.problems = append(d.problems, p)
	}
	return origin{file, lines}
}

func (d *documents) addVino(file string, node *yaml.Node) {
	var document struct {
		metav1.TypeMeta `json:",inline"`
		Metadata        metav1.ObjectMeta `json:"metadata"`
		Spec            v1.VinoSpec       `json:"spec"`
		// Status comes with a Vino that was exported from a cluster.
		Status yaml.Node `json:"status"`
	}
	joinOptionLists(node)
	d.vinoAt = d.decode(file, node, &document)
	d.vino = &v1.Vino{ObjectMeta: document.Metadata, Spec: document.Spec}
	d.ambiguous = slices.ContainsFunc(d.problems, func(p strictyaml.Problem) bool { return strings.HasPrefix(p.Field, "metadata") })
	if want := v1.GroupVersion.String(); !strings.EqualFold(document.APIVersion, want) {
		d.problems = append(d.problems, d.locate(plan.Problems{{Field: "apiVersion", Value: document.APIVersion, Text: "must be " + want}})...)
	}
}

// joinOptionLists lets an interface's option be a list, as in "pf: [eth0, eth1]",
// where the API has a string.
func joinOptionLists(vino *yaml.Node) {
	for _, role := range member(member(vino, "spec"), "nodes").Content {
		for _, nic := range member(role, "networkInterfaces").Content {
			for _, value := range member(nic, "options").Content {
				if value.Kind != yaml.SequenceNode {
					continue
				}
				var items []string
				for _, item := range value.Content {
					items = append(items, item.Value)
				}
				*value = yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Line: value.Line, Value: "[" + strings.Join(items, ",") + "]"}
			}
		}
	}
}

func (d *documents) addObject(at origin, kind string, meta metav1.ObjectMeta, binary map[string][]byte, text map[string]string) {
	o := object{at, kind, v1.NamespacedName{Name: meta.Name, Namespace: meta.Namespace}, map[string]string{}, false}
	for key, value := range binary {
		o.data[key] = string(value)
	}
	maps.Copy(o.data, text)
	if twin := d.exactly(kind, o.name); twin != nil && !maps.Equal(twin.data, o.data) {
		d.problems = append(d.problems, strictyaml.Problem{
			File: at.file, Line: at.lines.Find("metadata.name"), Field: "metadata.name", Value: meta.Name,
			Text: "is also the name of another " + kind + " in " + twin.file,
		})
	}
	d.objects = append(d.objects, o)
}

func (d *documents) exactly(kind string, name v1.NamespacedName) *object {
	if i := slices.IndexFunc(d.objects, func(o object) bool { return o.kind == kind && o.name == name }); i >= 0 {
		return &d.objects[i]
	}
	return nil
}

// read finds an object among the files. One without a namespace matches any namespace,
// as if it had been applied with kubectl -n.
func (d *documents) read(kind string, ref v1.NamespacedName) (map[string]string, error) {
	if o := cmp.Or(d.exactly(kind, ref), d.exactly(kind, v1.NamespacedName{Name: ref.Name})); o != nil {
		o.used = true
		return o.data, nil
	}
	return nil, plan.ErrNotFound
}

// warnOfStrayFlavors must run after the Vino is compiled. The flavors ConfigMap is
// found by its name alone, so one in a wrong namespace would be ignored without a
// word, and the machines would get the default sizes.
func (d *documents) warnOfStrayFlavors(namespace string) {
	isFlavors := func(o object) bool { return o.kind == plan.KindConfigMap && o.name.Name == plan.FlavorsName }
	i := slices.IndexFunc(d.objects, isFlavors)
	if i < 0 || slices.ContainsFunc(d.objects, func(o object) bool { return isFlavors(o) && o.used }) {
		return
	}
	o := d.objects[i]
	d.warnings = append(d.warnings, strictyaml.Problem{
		File: o.file, Line: o.lines.Find("metadata.namespace"), Field: "metadata.namespace", Value: o.name.Namespace,
		Text: fmt.Sprintf("this %s is ignored: it is read only from the Vino's namespace and from %s", plan.FlavorsName, namespace),
	})
}

// locate gives a file and line to problems that have only a field. The field is
// the Vino's, unless it starts with the name of a ConfigMap.
func (d *documents) locate(problems plan.Problems) plan.Problems {
	located := slices.Clone(problems)
	for i := range located {
		p := &located[i]
		first, _, _ := strings.Cut(p.Field, ".")
		j := slices.IndexFunc(d.objects, func(o object) bool { return o.name.Name == first && strings.HasPrefix(first, "vino-") })
		if j >= 0 {
			p.File, p.Line = d.objects[j].file, d.objects[j].lines.Find("data")
		} else if p.Field != "" {
			p.File, p.Line = d.vinoAt.file, d.vinoAt.lines.Find(p.Field)
		}
	}
	return located
}

// allProblems adds the plan's problems to the decoder's, leaving out those that
// only follow from a field that could not be decoded.
func (d *documents) allProblems(compiled plan.Problems) plan.Problems {
	undecoded := map[string]bool{}
	for _, p := range d.problems {
		if p.File == d.vinoAt.file {
			undecoded[p.Field] = true
		}
	}
	all := slices.Clone(d.problems)
	for _, p := range d.locate(compiled) {
		field := p.Field
		for field != "" && !undecoded[field] {
			field = field[:max(strings.LastIndexAny(field, ".["), 0)]
		}
		if field == "" {
			all = append(all, p)
		}
	}
	slices.SortStableFunc(all, func(a, b strictyaml.Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	return all
}
