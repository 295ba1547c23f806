package fault

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/activity"
	"github.com/vino-bmc/vino-bmc/internal/ramdisk"
)

var stages = []ramdisk.Stage{ramdisk.StageBoot, ramdisk.StageInspection, ramdisk.StageHeartbeat, ramdisk.StageStep}

func (r *Rule) normalizeRamdisk(c checker) {
	// Ironic writes a step with its interface, as deploy.write_image.
	r.Step = r.Step[strings.LastIndex(r.Step, ".")+1:]
	switch {
	case r.Ramdisk != "":
		r.Ramdisk = spell(c, "ramdisk", r.Ramdisk, stages)
	case r.Step != "":
		r.Ramdisk = string(ramdisk.StageStep)
	default:
		c.refuse(true, "", "fail and hang need a step, or a ramdisk that is one of %v", stages)
	}
	c.refuse(r.Step != "" && r.Ramdisk != string(ramdisk.StageStep), "step", "cannot go with ramdisk: %.40s", r.Ramdisk)
	c.refuse(r.Fail != "" && r.Hang, "fail", "cannot go with hang")
	c.refuse(r.Delay == 0 && r.Fail == "" && !r.Hang, "", "the rule does nothing to the ramdisk: give it a delay, fail or hang")
	forRequests := len(r.Method)+len(r.ResetType) > 0 || r.User+r.Path+r.After+r.Drop+r.MessageID+r.Message+r.Property != "" ||
		r.Status != 0 || len(r.Show) > 0 || r.ExpireSessions || r.actsOnPower()
	c.refuse(forRequests, "", "a rule for the ramdisk matches by system and step, and can only delay, fail or hang")
}

// checkRamdisk finds a rule that no ramdisk could ever meet.
func (in *Injector) checkRamdisk(rules []Rule) error {
	for _, r := range rules {
		if r.Ramdisk != "" && len(in.opts.Steps) == 0 {
			return errors.New("ramdisk: this server's machines run no simulated ramdisk")
		}
		if r.Step != "" && !slices.ContainsFunc(in.opts.Steps, r.isForStep) {
			return fmt.Errorf("step: %q is not one of %v", r.Step, in.opts.Steps)
		}
	}
	return nil
}

func (r *Rule) isForStep(name string) bool { return r.Step == "" || strings.EqualFold(r.Step, name) }

// Ramdisk is for [ramdisk.Options.Fault].
func (in *Injector) Ramdisk(m ramdisk.Moment) (fault ramdisk.Fault) {
	record := activity.Record{UUID: m.UUID, Machine: m.Name, Route: "ramdisk " + string(m.Stage)}
	applies := func(r *Rule) bool { return r.Ramdisk == string(m.Stage) && r.isForStep(m.Step) }
	for _, rule := range in.table.fire(&record, "", applies) {
		in.record(&record, rule)
		fault = ramdisk.Fault{Delay: fault.Delay + time.Duration(rule.Delay), Fail: rule.Fail, Hang: rule.Hang, Cause: record.Fault}
	}
	return fault
}
