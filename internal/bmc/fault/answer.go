package fault

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/vino-bmc/vino-bmc/internal/caller"
	"github.com/vino-bmc/vino-bmc/redfish"
)

// baseRegistry is the registry that the service publishes.
const baseRegistry = "Base.1.22."

var usualMessageIDs = map[int]string{
	http.StatusUnauthorized:        "NoValidSession",
	http.StatusForbidden:           "InsufficientPrivilege",
	http.StatusNotFound:            "ResourceMissingAtURI",
	http.StatusConflict:            "ResourceInUse",
	http.StatusPreconditionFailed:  "PreconditionFailed",
	http.StatusInternalServerError: "InternalError",
	http.StatusServiceUnavailable:  "ServiceTemporarilyUnavailable",
}

// answer sends a rule's status, with a Redfish error if it is one.
func answer(w http.ResponseWriter, r *http.Request, rule Rule) (id, text string) {
	w.Header().Set("OData-Version", "4.0")
	w.Header().Set("Cache-Control", "no-store")
	if rule.Status < http.StatusBadRequest {
		w.WriteHeader(rule.Status)
		return "", ""
	}
	if rule.Status == http.StatusUnauthorized {
		caller.Challenge(w, r)
	}
	id = cmp.Or(rule.MessageID, usualMessageIDs[rule.Status], "GeneralError")
	if !strings.Contains(id, ".") {
		id = baseRegistry + id
	}
	// Clients search the text for the message's name as well as the MessageId.
	text = cmp.Or(rule.Message, "A fault rule injected "+id[strings.LastIndex(id, ".")+1:]+".")
	redfish.Refusal{Status: rule.Status, MessageID: id, Message: text, Property: strings.TrimLeft(rule.Property, "#/")}.ServeHTTP(w, r)
	return id, text
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(body) // A client that left needs no answer.
}
