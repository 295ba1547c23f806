package idrac9_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/vino-bmc/vino-bmc/internal/bmc/profile/idrac9"
	"github.com/vino-bmc/vino-bmc/internal/bmc/profile/profiletest"
	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
	"github.com/vino-bmc/vino-bmc/vm"
)

const (
	system   = "/redfish/v1/Systems/System.Embedded.1"
	manager  = "/redfish/v1/Managers/iDRAC.Embedded.1"
	bios     = system + "/Bios"
	settings = bios + "/Settings"
	jobs     = manager + "/Jobs"

	importAction = manager + "/Actions/Oem/EID_674_Manager.ImportSystemConfiguration"
	exportAction = manager + "/Actions/Oem/EID_674_Manager.ExportSystemConfiguration"
	deleteQueue  = manager + "/Oem/Dell/DellJobService/Actions/DellJobService.DeleteJobQueue"

	onReset = `"@Redfish.SettingsApplyTime":{"ApplyTime":"OnReset"}`
)

func start(t testing.TB) profiletest.BMC { return profiletest.Start(t, idrac9.Profile()) }

func importBuffer(b profiletest.BMC, buffer string) redfishtest.Response {
	quoted, _ := json.Marshal(buffer)
	return b.Do(http.MethodPost, importAction, `{"ShareParameters":{"Target":"ALL"},"ImportBuffer":`+string(quoted)+`}`)
}

func bootXML(device, once string) string {
	return fmt.Sprintf(`<SystemConfiguration><Component FQDD="iDRAC.Embedded.1">
<Attribute Name="ServerBoot.1#BootOnce">
 %s
</Attribute><Attribute Name="ServerBoot.1#FirstBootDevice">%s</Attribute></Component></SystemConfiguration>`, once, device)
}

func refused(resp redfishtest.Response, code string) {
	resp.Want(http.StatusBadRequest).Has("error/code", "IDRAC.2.8."+code)
}

func TestRecording(t *testing.T) {
	start(t).CompareWith("dell.json", system, manager, "/redfish/v1/Chassis/System.Embedded.1", settings,
		system+"/VirtualMedia/1", system+"/VirtualMedia/2", manager+"/VirtualMedia/CD", manager+"/VirtualMedia/RemovableDisk",
		system+"/EthernetInterfaces/NIC.Integrated.1-1-1", manager+"/Oem/Dell/Jobs", manager+"/Oem/Dell/DellJobService",
		manager+"/EthernetInterfaces/NIC.1", manager+"/Oem/Dell/DellLCService", manager+"/Oem/Dell/DelliDRACCardService",
		system+"/Oem/Dell/DellRaidService")
}

func TestIdentity(t *testing.T) {
	b := start(t)
	importBuffer(b, bootXML("PXE", "Enabled")).Want(http.StatusAccepted)
	b.Crawl()
	b.Get("/redfish/v1").Has("Vendor", "Dell")
	b.Get(system).Has("Manufacturer", "Dell Inc.", "Model", "PowerEdge R750", "SKU", b.Machine().UUID, "UUID", b.Machine().UUID)
	b.Get(manager).Has("Model", "15G Monolithic", "FirmwareVersion", "6.00.30.00")
	b.Get(bios).Has("Attributes/PxeDev1EnDis", "Enabled", "Attributes/PxeDev1Interface", "NIC.Integrated.1-1-1", "Attributes/PxeDev4EnDis", "Disabled")
	b.Do(http.MethodGet, system+"/Oem/Dell/DellBootSources", "").Want(http.StatusNotFound)

	image := b.Image()
	b.Post(manager+"/VirtualMedia/CD/Actions/VirtualMedia.InsertMedia", `{"Image":"`+image+`"}`)
	b.Get(system+"/VirtualMedia/1").Has("Image", image)
}

func TestNoDriveHasAForeignConfiguration(t *testing.T) {
	b := start(t)
	service := b.Get(b.Get(system).Text("Links/Oem/Dell/DellRaidService/@odata.id"))
	action := service.Text("Actions/#DellRaidService.ClearForeignConfig/target")
	storage := b.Get(b.Get(system + "/Storage").Members()[0]).Text("Id")
	refused(b.Do(http.MethodPost, action, `{"TargetFQDD":"`+storage+`"}`), "STOR018")
	// Clients take that code for success, so a mistake must get another.
	for _, body := range []string{`{}`, `{"TargetFQDD":"RAID.Slot.9-1"}`} {
		if code := b.Do(http.MethodPost, action, body).Want(http.StatusBadRequest).Text("error/code"); !strings.HasPrefix(code, "Base.") {
			t.Errorf("%s is refused with %s", body, code)
		}
	}
}

func TestBootByImport(t *testing.T) {
	b := start(t)
	for _, c := range []struct {
		device, once string
		target       vm.BootTarget
		override     vm.Override
	}{
		{"VCD-DVD", "Enabled", vm.TargetCD, vm.OverrideOnce},
		{"VFDD", "Disabled", vm.TargetFloppy, vm.OverrideContinuous},
		{"Normal", "Enabled", vm.TargetNone, vm.OverrideDisabled},
	} {
		task := importBuffer(b, bootXML(c.device, c.once)).Want(http.StatusAccepted).Header.Get("Location")
		b.WantBoot(c.target, c.override)
		id := path.Base(task)
		if !regexp.MustCompile(`^JID_\d{12}$`).MatchString(id) {
			t.Errorf("the job is %q", id)
		}
		b.Get(task).Has("TaskState", "Completed", "Oem/Dell/Id", id, "Oem/Dell/JobState", "Completed", "Oem/Dell/JobType", "ImportConfiguration")
		b.Get(jobs+"/"+id).Has("JobState", "Completed", "PercentComplete", "100")
	}
	b.Get("/redfish/v1/TaskService/Tasks").Has("Members@odata.count", "3")
}

func TestBadImportsChangeNothing(t *testing.T) {
	b := start(t)
	const end = "</SystemConfiguration>"
	good := strings.TrimSuffix(bootXML("VCD-DVD", "Enabled"), end)
	for buffer, code := range map[string]string{
		"":                            "SYS047",
		good:                          "SYS047",
		"<Other/>":                    "SYS047",
		"<SystemConfiguration/>":      "SYS069",
		bootXML("Tape", "Enabled"):    "SYS055",
		bootXML("VCD-DVD", "Perhaps"): "SYS055",
		good + `<Component FQDD="BIOS.Setup.1-1"><Attribute Name="X">1</Attribute></Component>` + end:                        "SYS055",
		good + `<Component FQDD="RAID.1"><Component FQDD="Disk.1"/></Component>` + end:                                       "SYS055",
		good + `<Component FQDD="NIC.Integrated.1-1-1"><Attribute Name="LegacyBootProto">NONE</Attribute></Component>` + end: "SYS055",
	} {
		refused(importBuffer(b, buffer), code)
	}
	b.WantBoot(vm.TargetNone, vm.OverrideDisabled)
	b.Get(jobs).Has("Members", "[]")
}

func TestAnExportCanBeImported(t *testing.T) {
	b := start(t)
	for _, format := range []string{"XML", "JSON"} {
		importBuffer(b, bootXML("VCD-DVD", "Disabled")).Want(http.StatusAccepted)
		made := b.Do(http.MethodPost, exportAction, `{"ExportFormat":"`+format+`","ShareParameters":{"Target":["ALL"]}}`).Want(http.StatusAccepted)
		exported := b.Do(http.MethodGet, made.Header.Get("Location"), "", "Accept", "application/json").Want(http.StatusOK)
		b.Get("/redfish/v1/TaskService/Tasks?$expand=.")
		importBuffer(b, bootXML("Normal", "Enabled")).Want(http.StatusAccepted)
		importBuffer(b, string(exported.Body)).Want(http.StatusAccepted)
		b.WantBoot(vm.TargetCD, vm.OverrideContinuous)
	}
}

func TestBIOSNeedsAJob(t *testing.T) {
	b := start(t)
	b.Do(http.MethodPatch, settings, `{"Attributes":{"NumCores":4,"SysPassword":"secret"}}`).Want(http.StatusOK)
	b.Power(vm.ActionOn)
	b.Get(bios).Has("Attributes/NumCores", "10")
	b.Get(settings).Has("Attributes", `{"NumCores":4}`)

	job := b.Do(http.MethodPost, jobs, `{"TargetSettingsURI":"`+settings+`"}`).Want(http.StatusOK).Header.Get("Location")
	b = b.Restart(idrac9.Profile())
	b.Get(job).Has("JobState", "Scheduled", "JobType", "BIOSConfiguration")
	refused(b.Do(http.MethodPatch, settings, `{"Attributes":{"NumCores":5}}`), "SYS011")
	refused(importBuffer(b, bootXML("VCD-DVD", "Enabled")), "LC068")

	b.Power(vm.ActionPowerCycle)
	b.Get(job).Has("JobState", "Completed")
	b.Get(bios).Has("Attributes/NumCores", "4")
	b.Get(settings).Has("Attributes", "{}")
	importBuffer(b, bootXML("VCD-DVD", "Enabled")).Want(http.StatusAccepted)
	refused(b.Do(http.MethodPost, jobs, `{"TargetSettingsURI":"`+settings+`"}`), "SYS012")
}

func TestDeletingAJobTakesItsValuesBack(t *testing.T) {
	b := start(t)
	for _, remove := range []func(id string) redfishtest.Response{
		func(id string) redfishtest.Response { return b.Do(http.MethodDelete, jobs+"/"+id, "") },
		func(id string) redfishtest.Response { return b.Do(http.MethodPost, deleteQueue, `{"JobID":"`+id+`"}`) },
		func(string) redfishtest.Response {
			return b.Do(http.MethodPost, deleteQueue, `{"JobID":"JID_CLEARALL"}`)
		},
	} {
		tag := b.Get(bios).Text("@Redfish.Settings/ETag")
		task := b.Do(http.MethodPatch, settings, `{"Attributes":{"NumCores":4,"BootMode":"Bios"},`+onReset+`}`, "If-Match", tag).
			Want(http.StatusAccepted).Header.Get("Location")
		b.Do(http.MethodGet, task, "").Want(http.StatusAccepted).Has("Oem/Dell/JobState", "Scheduled")
		remove(path.Base(task)).Want(http.StatusOK)
		b.Power(vm.ActionPowerCycle)
		b.Get(bios).Has("Attributes/NumCores", "10", "Attributes/BootMode", "Uefi")
		b.Get(jobs).Has("Members", "[]")
	}
	refused(b.Do(http.MethodPost, deleteQueue, `{"JobID":"JID_000000000000"}`), "SUP011")
}

func TestOldJobsMakeRoom(t *testing.T) {
	b := start(t)
	var clients sync.WaitGroup
	for range 40 {
		clients.Go(func() { importBuffer(b, bootXML("PXE", "Enabled")).Want(http.StatusAccepted) })
	}
	clients.Wait()
	b.Get(jobs).Has("Members@odata.count", "32")
}

func TestFirmwareChangesShowAfterAReboot(t *testing.T) {
	b := start(t)
	b.Power(vm.ActionOn)
	b.Patch(system+"/SecureBoot", `{"SecureBootEnable":true}`)
	b.Get(system+"/SecureBoot").Has("SecureBootEnable", "false")
	b.Power(vm.ActionForceRestart)
	b.Get(system+"/SecureBoot").Has("SecureBootEnable", "true")

	b.Do(http.MethodPatch, system, `{"Boot":{"BootSourceOverrideMode":"Legacy"}}`).Want(http.StatusOK)
	b.Get(settings).Has("Attributes/BootMode", "Bios")
	b.Get(system).Has("Boot/BootSourceOverrideMode", "UEFI")
	b.Power(vm.ActionForceRestart)
	b.Get(system).Has("Boot/BootSourceOverrideMode", "Legacy")
	b.Get(bios).Has("Attributes/BootMode", "Bios")
}

func TestAResetTakesTheBMCAway(t *testing.T) {
	for _, action := range []string{"/Actions/Manager.Reset", "/Oem/Dell/DelliDRACCardService/Actions/DelliDRACCardService.iDRACReset"} {
		b := start(t)
		b.Power(vm.ActionOn)
		if status := b.Do(http.MethodPost, manager+action, "{}").Status; status >= http.StatusMultipleChoices {
			t.Fatalf("%s: %d", action, status)
		}
		if resp, err := redfishtest.Plain.Get(b.URL + "/redfish/v1"); err == nil {
			resp.Body.Close()
			t.Errorf("after %s the BMC answered %s", action, resp.Status)
		}
		if b.Machine().Power != vm.PowerOn {
			t.Errorf("%s stopped the machine", action)
		}
	}
}

func TestEitherSlotTakesAnyImage(t *testing.T) {
	b := start(t)
	iso, img := b.Image(), b.Image()+".IMG?x=y.iso"
	insert := func(id, image string) redfishtest.Response {
		return b.Do(http.MethodPost, system+"/VirtualMedia/"+id+"/Actions/VirtualMedia.InsertMedia", `{"Image":"`+image+`"}`)
	}
	insert("2", iso).Want(http.StatusNoContent)
	insert("2", img).Want(http.StatusConflict)
	insert("1", img).Want(http.StatusNoContent)
	b.WantMedia(map[vm.Slot]string{vm.SlotCD: iso, vm.SlotFloppy: img})
	b = b.Restart(idrac9.Profile())
	b.Get(system+"/VirtualMedia/1").Has("Image", img, "MediaTypes", `["CD","DVD","USBStick"]`)
	b.Get(system+"/VirtualMedia/2").Has("Image", iso)
	b.Get(manager+"/VirtualMedia/CD").Has("Image", iso)

	b.Post(system+"/VirtualMedia/2/Actions/VirtualMedia.EjectMedia", "{}")
	b.WantMedia(map[vm.Slot]string{vm.SlotFloppy: img})
	b.Post(system+"/VirtualMedia/1/Actions/VirtualMedia.EjectMedia", "{}")
	var inserts sync.WaitGroup
	for _, id := range []string{"1", "2"} {
		inserts.Go(func() { insert(id, iso+id).Want(http.StatusNoContent) })
	}
	inserts.Wait()
	for _, id := range []string{"1", "2"} {
		b.Get(system+"/VirtualMedia/"+id).Has("Image", iso+id)
	}
}

func TestBootByAttributes(t *testing.T) {
	b := start(t)
	patch := func(values string) redfishtest.Response {
		return b.Do(http.MethodPatch, manager+"/Attributes", `{"Attributes":{`+values+`}}`)
	}
	patch(`"ServerBoot.1.BootOnce":"Disabled"`).Want(http.StatusOK)
	patch(`"ServerBoot.1.FirstBootDevice":"VCD-DVD"`).Want(http.StatusOK)
	for _, bad := range []string{``, `"Info.1.HWModel":"x"`, `"ServerBoot.1.FirstBootDevice":"Tape"`, `"ServerBoot.1.FirstBootDevice":"PXE","Other":1`} {
		patch(bad).Want(http.StatusBadRequest)
	}
	b.WantBoot(vm.TargetCD, vm.OverrideContinuous)
	registry := b.Get("/redfish/v1/Registries/ManagerAttributeRegistry").Text("Location/0/Uri")
	b.Get(registry).Has("RegistryEntries/Attributes/1/AttributeName", "ServerBoot.1.BootOnce")
}

func TestAnImportOfBIOSValues(t *testing.T) {
	b := start(t)
	send := func(cores, more string) redfishtest.Response {
		return b.Do(http.MethodPost, importAction, `{"ShareParameters":{"Target":"BIOS"},`+more+`"ImportBuffer":"<SystemConfiguration>`+
			`<Component FQDD='BIOS.Setup.1-1'><Attribute Name='NumCores'>`+cores+`</Attribute></Component></SystemConfiguration>"}`)
	}
	jobOf := func(resp redfishtest.Response) string {
		return jobs + "/" + path.Base(resp.Want(http.StatusAccepted).Header.Get("Location"))
	}
	send("many", "").Want(http.StatusBadRequest)
	refused(send("4", `"HostPowerState":"Off",`), "SYS055")
	b.Get(jobOf(send("10", ""))).Has("MessageId", "SYS069")

	job := jobOf(send("4", `"ShutdownType":"NoReboot",`))
	b.Get(job).Has("JobState", "Scheduled")
	b.Get(system).Has("PowerState", "Off")
	b.Do(http.MethodDelete, job, "").Want(http.StatusOK)

	b.Get(jobOf(send("6", ""))).Has("JobState", "Completed", "MessageId", "SYS053")
	b.Get(system).Has("PowerState", "On")
	b.Get(bios).Has("Attributes/NumCores", "6")
}

func TestJobsAndAResetOfTheBIOS(t *testing.T) {
	b := start(t)
	const reset = bios + "/Actions/Bios.ResetBios"
	schedule := func(cores string) string {
		return b.Do(http.MethodPatch, settings, `{"Attributes":{"NumCores":`+cores+`,"SysPassword":"secret"},`+onReset+`}`).
			Want(http.StatusAccepted).Text("Id")
	}
	schedule("4")
	refused(b.Do(http.MethodPost, reset, "{}"), "SYS011")
	b.Power(vm.ActionOn)

	b.Post(reset, `"{}"`)
	b.Patch(system+"/SecureBoot", `{"SecureBootEnable":true}`)
	b.Do(http.MethodDelete, jobs+"/"+schedule("6"), "").Want(http.StatusOK)
	b.Get(settings).Has("Attributes", `{"NumCores":10}`)

	b.Do(http.MethodPost, settings+"/Actions/Oem/DellManager.ClearPending", "{}").Want(http.StatusOK)
	b.Power(vm.ActionPowerCycle)
	b.Get(bios).Has("Attributes/NumCores", "4", "Attributes/SecureBootStatus", "Enabled")
}

// Ansible leaves the controller out of these URIs.
func TestDrivesAndVolumes(t *testing.T) {
	b := start(t)
	made := b.Do(http.MethodPost, system+"/Storage/1/Volumes",
		`{"VolumeType":"NonRedundant","CapacityBytes":1073741824,"Drives":[{"@odata.id":"`+system+`/Storage/Drives/vda"}]}`).Want(http.StatusCreated)
	b.Get(system+"/Storage/Volumes/"+made.Text("Id")).Has("CapacityBytes", "1073741824")
}

func TestQueries(t *testing.T) {
	b := start(t)
	importBuffer(b, bootXML("PXE", "Enabled")).Want(http.StatusAccepted)
	for _, expand := range []string{"?$expand=*($levels=1)", "?$expand=.($levels=1)"} {
		b.Get(jobs+expand).Has("Members/0/JobState", "Completed")
		b.Get("/redfish/v1/TaskService/Tasks"+expand).Has("Members/0/Oem/Dell/JobState", "Completed")
		b.Get(system+"/VirtualMedia"+expand).Has("Members/1/Id", "2")
		b.Get(manager+"/VirtualMedia"+expand).Has("Members/1/Id", "CD")
		b.Get(system+expand).Has("Bios/Attributes/PxeDev1EnDis", "Enabled")
	}
	b.Get(manager+"?$expand=*($levels=1)").Has("Links/Oem/Dell/DellJobService/Id", "DellJobService")
	b.Get(manager+"?$select=Model").Has("Model", "15G Monolithic")
	b.Get(bios+"?$select=Attributes/BootMode").Has("Attributes/BootMode", "Uefi")
	b.Get(manager+"/Attributes?$select=Attributes/ServerBoot.1.BootOnce").Has("Attributes/ServerBoot.1.BootOnce", "Enabled")
}

func FuzzImport(f *testing.F) {
	f.Add(bootXML("VCD-DVD", "Enabled"))
	f.Add(`{"SystemConfiguration":{"Components":[{"FQDD":"iDRAC.Embedded.1","Attributes":[{"Name":"ServerBoot.1#BootOnce","Value":"Disabled"}]}]}}`)
	f.Fuzz(func(t *testing.T, buffer string) {
		if status := importBuffer(start(t), buffer).Status; status != http.StatusAccepted && status/100 != 4 {
			t.Errorf("status %d", status)
		}
	})
}
