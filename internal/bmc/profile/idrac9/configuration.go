package idrac9

import (
	"cmp"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/vino-bmc/vino-bmc/redfish"
	"github.com/vino-bmc/vino-bmc/vm"
)

const biosID = "BIOS.Setup.1-1"

var (
	importPath = redfish.ManagerPath.Sub("Actions/Oem/EID_674_Manager.ImportSystemConfiguration")
	exportPath = redfish.ManagerPath.Sub("Actions/Oem/EID_674_Manager.ExportSystemConfiguration")

	configurationResources = []redfish.Resource{
		{Path: importPath, Post: write(importConfiguration)},
		{Path: exportPath, Post: write(exportConfiguration)},
	}

	targets       = []string{"ALL", "IDRAC", "BIOS", "NIC"}
	shutdownTypes = []string{"Graceful", "Forced", "NoReboot"}
	exportFormats = []string{"XML", "JSON"}
	exportUses    = []string{"Default", "Clone", "Replace"}
	exportExtras  = []string{"Default", "IncludeReadOnly", "IncludePasswordHashValues"}
)

// configuration is a server configuration profile, in XML or JSON.
type configuration struct {
	XMLName    xml.Name    `xml:"SystemConfiguration" json:"-"`
	Components []component `xml:"Component"`
}

type component struct {
	FQDD       string      `xml:",attr"`
	Attributes []attribute `xml:"Attribute"`
	// Components is only read, so that an import of nested ones is refused.
	Components []component `xml:"Component" json:",omitempty"`
}

type attribute struct {
	Name  string `xml:",attr"`
	Value string `xml:",chardata"`
}

type jsonConfiguration struct{ SystemConfiguration configuration }

func parseConfiguration(text string) (configuration, error) {
	var doc jsonConfiguration
	var err error
	if text = strings.TrimSpace(strings.TrimPrefix(text, "\ufeff")); strings.HasPrefix(text, "{") {
		err = json.Unmarshal([]byte(text), &doc)
	} else {
		err = xml.Unmarshal([]byte(text), &doc.SystemConfiguration)
	}
	return doc.SystemConfiguration, err
}

// componentsOf returns the part of a machine's configuration that the targets name.
func componentsOf(r *redfish.Request, wanted []string) []component {
	m, components := r.Machine, []component{}
	wants := func(target string) bool { return slices.Contains(wanted, "ALL") || slices.Contains(wanted, target) }
	if wants("BIOS") {
		bios, values := component{FQDD: biosID}, r.BIOSAttributes()
		for _, name := range slices.Sorted(maps.Keys(values)) {
			if value := values[name]; value != nil { // A password has none.
				bios.Attributes = append(bios.Attributes, attribute{name, fmt.Sprint(value)})
			}
		}
		components = append(components, bios)
	}
	if wants("IDRAC") {
		boot := serverBootOf(m)
		components = append(components, component{FQDD: managerID, Attributes: []attribute{{bootOnce, boot.Once}, {firstBootDevice, boot.Device}}})
	}
	if wants("NIC") {
		for i := range m.NICs {
			protocol := "NONE"
			if bootsFromNetwork(m, i+1) {
				protocol = "PXE"
			}
			components = append(components, component{FQDD: nicID(i + 1), Attributes: []attribute{{"LegacyBootProto", protocol}}})
		}
	}
	return components
}

type shareChoices struct {
	Types   []string `json:"ShareType@Redfish.AllowableValues"`
	Targets []string `json:"Target@Redfish.AllowableValues"`
}

type configurationActions struct {
	Import struct {
		redfish.Action
		ShareParameters shareChoices
		ShutdownTypes   []string `json:"ShutdownType@Redfish.AllowableValues"`
	} `json:"#OemManager.v1_4_0.OemManager#OemManager.ImportSystemConfiguration"`
	Export struct {
		redfish.Action
		ShareParameters shareChoices
		Formats         []string `json:"ExportFormat@Redfish.AllowableValues"`
		Uses            []string `json:"ExportUse@Redfish.AllowableValues"`
		Extras          []string `json:"IncludeInExport@Redfish.AllowableValues"`
	} `json:"#OemManager.v1_4_0.OemManager#OemManager.ExportSystemConfiguration"`
}

func newConfigurationActions(r *redfish.Request) (a configurationActions) {
	share := shareChoices{[]string{"LOCAL"}, targets}
	a.Import.Action, a.Import.ShareParameters, a.Import.ShutdownTypes = r.ActionAt(importPath), share, shutdownTypes
	a.Export.Action, a.Export.ShareParameters = r.ActionAt(exportPath), share
	a.Export.Formats, a.Export.Uses, a.Export.Extras = exportFormats, exportUses, exportExtras
	return a
}

// words is a list, which older clients send as one string with commas.
type words []string

func (w *words) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) != nil {
		return json.Unmarshal(data, (*[]string)(w))
	}
	*w = strings.Split(text, ",")
	return nil
}

func (w words) check(r *redfish.Request, name string, choices []string) error {
	for i := range w {
		if err := r.Choose(name, &w[i], choices...); err != nil {
			return err
		}
	}
	return nil
}

type share struct {
	ShareType *string
	Target    words `redfish:"required"`
	// Ansible names its own folder and file here.
	ShareName, FileName string
}

func (s share) check(r *redfish.Request) error {
	return cmp.Or(r.Choose("ShareParameters/ShareType", s.ShareType, "LOCAL"), s.Target.check(r, "ShareParameters/Target", targets))
}

// export says what an export's task answers with.
type export struct {
	Format  string   `json:"format"`
	Targets []string `json:"targets"`
}

// result stays a task where the format allows, since clients also list the tasks.
func (e export) result(r *redfish.Request, t task) (any, error) {
	config := configuration{Components: componentsOf(r, e.Targets)}
	if e.Format == "JSON" {
		return struct {
			task
			jsonConfiguration
		}{t, jsonConfiguration{config}}, nil
	}
	r.Header.Del("Accept") // Ansible asks for JSON whatever it exports.
	text, err := xml.MarshalIndent(config, "", " ")
	return redfish.XML(text), err
}

func exportConfiguration(r *redfish.Request) (any, error) {
	var body struct {
		ExportFormat    string `redfish:"required"`
		ShareParameters share  `redfish:"required"`
		ExportUse       *string
		IncludeInExport words
	}
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	if err := cmp.Or(body.ShareParameters.check(r), r.Choose("ExportFormat", &body.ExportFormat, exportFormats...),
		r.Choose("ExportUse", body.ExportUse, exportUses...), body.IncludeInExport.check(r, "IncludeInExport", exportExtras)); err != nil {
		return nil, err
	}
	r.Summary = "export the configuration"
	j := newJob("ExportConfiguration", "Export: Server Configuration Profile")
	j.Export = &export{body.ExportFormat, slices.Compact(slices.Sorted(slices.Values(body.ShareParameters.Target)))}
	return accepted(r, j), submit(r, j, vm.Change{})
}
