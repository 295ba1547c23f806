package activity_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/vino-bmc/vino-bmc/internal/activity"
)

func TestStrangersPushOutOnlyTheirOwnRefusals(t *testing.T) {
	var all activity.Timelines
	deny := func(host, user, target string, status int) {
		all.Add(activity.Record{UUID: "a", Remote: host + ":1", User: user, Target: target, Status: status, Outcome: activity.Denied})
	}
	keeps := func(target string) bool {
		return slices.ContainsFunc(all.Of("a"), func(e activity.Entry) bool { return e.Target == target })
	}
	deny("192.0.2.1", "ann", "/role", http.StatusForbidden)
	deny("192.0.2.1", "", "/password", http.StatusUnauthorized)
	for i := range 200 {
		deny("192.0.2.2", "", fmt.Sprint("/", i), http.StatusUnauthorized)
	}
	if !keeps("/role") || !keeps("/password") || !keeps("/199") {
		t.Errorf("after a flood from one host it keeps %v", all.Of("a"))
	}
	for i := range 200 {
		deny(fmt.Sprint("198.51.100.", i), "", "/", http.StatusUnauthorized)
	}
	if !keeps("/role") || len(all.Of("a")) != 20 {
		t.Errorf("after a flood from many hosts it keeps %v", all.Of("a"))
	}
}
