package redfish

import "net/http"

// Severities of a message.
const (
	severityOK       = "OK"
	severityWarning  = "Warning"
	severityCritical = "Critical"
)

const (
	baseRegistryVersion = "1.22.1"
	baseRegistryPrefix  = "Base.1.22."
)

// messageKind is an entry of DMTF's Base registry. Its id, severity and
// arguments are the standard's; the words are ours.
type messageKind struct {
	id       string
	status   int
	severity string
	text     string // with %1, %2... for the arguments
}

// baseMessages lists each kind, for the registry that the service publishes.
var baseMessages []*messageKind

func baseMessage(id string, status int, severity, text string) *messageKind {
	k := &messageKind{id, status, severity, text}
	baseMessages = append(baseMessages, k)
	return k
}

// The request as a whole.
var (
	msgResourceMissing = baseMessage("ResourceMissingAtURI", http.StatusNotFound, severityCritical,
		"There is nothing at %1.")
	msgNotAllowed = baseMessage("OperationNotAllowed", http.StatusMethodNotAllowed, severityCritical,
		"This resource does not take that method.")
	msgHeaderInvalid = baseMessage("HeaderInvalid", http.StatusBadRequest, severityCritical,
		"The header '%1' cannot be honoured.")
	msgPreconditionFailed = baseMessage("PreconditionFailed", http.StatusPreconditionFailed, severityCritical,
		"The resource's ETag does not meet the request's condition; read it again.")
	msgTooLarge = baseMessage("PayloadTooLarge", http.StatusRequestEntityTooLarge, severityCritical,
		"The request is too large.")
	msgMalformedJSON = baseMessage("MalformedJSON", http.StatusBadRequest, severityCritical,
		"The body is not valid JSON.")
	msgUnrecognizedBody = baseMessage("UnrecognizedRequestBody", http.StatusBadRequest, severityWarning,
		"The body must be a JSON object.")
	msgNoOperation = baseMessage("NoOperation", http.StatusBadRequest, severityWarning,
		"The body names no property to change.")
)

// Properties of a PATCH, or of a POST to a collection.
var (
	msgPropertyUnknown = baseMessage("PropertyUnknown", http.StatusBadRequest, severityWarning,
		"This resource has no property %1.")
	msgPropertyReadOnly = baseMessage("PropertyNotWritable", http.StatusBadRequest, severityWarning,
		"%1 is read-only.")
	msgPropertyDuplicate = baseMessage("PropertyDuplicate", http.StatusBadRequest, severityWarning,
		"%1 appears more than once.")
	msgPropertyMissing = baseMessage("PropertyMissing", http.StatusBadRequest, severityWarning,
		"%1 is required.")
	msgPropertyType = baseMessage("PropertyValueTypeError", http.StatusBadRequest, severityWarning,
		"'%1' has the wrong type for %2.")
	msgPropertyFormat = baseMessage("PropertyValueFormatError", http.StatusBadRequest, severityWarning,
		"'%1' has the wrong form for %2.")
	msgPropertyNotInList = baseMessage("PropertyValueNotInList", http.StatusBadRequest, severityWarning,
		"'%1' is not a choice for %2.")
	msgPropertyRange = baseMessage("PropertyValueOutOfRange", http.StatusBadRequest, severityWarning,
		"'%1' is out of range for %2.")
	msgPropertyConflict = baseMessage("PropertyValueConflict", http.StatusBadRequest, severityWarning,
		"%1 does not agree with %2.")
	msgStringTooLong = baseMessage("StringValueTooLong", http.StatusBadRequest, severityWarning,
		"'%1' is longer than %2 bytes.")
	msgArrayTooLong = baseMessage("ArraySizeTooLong", http.StatusBadRequest, severityWarning,
		"%1 holds at most %2 elements.")
)

// Parameters of an action.
var (
	msgParameterUnknown = baseMessage("ActionParameterUnknown", http.StatusBadRequest, severityWarning,
		"%1 has no parameter %2.")
	msgParameterDuplicate = baseMessage("ActionParameterDuplicate", http.StatusBadRequest, severityWarning,
		"%1 was given %2 more than once.")
	msgParameterMissing = baseMessage("ActionParameterMissing", http.StatusBadRequest, severityCritical,
		"%1 needs the parameter %2.")
	msgParameterType = baseMessage("ActionParameterValueTypeError", http.StatusBadRequest, severityWarning,
		"'%1' has the wrong type for %2 of %3.")
	msgParameterFormat = baseMessage("ActionParameterValueFormatError", http.StatusBadRequest, severityWarning,
		"'%1' has the wrong form for %2 of %3.")
	msgParameterNotInList = baseMessage("ActionParameterValueNotInList", http.StatusBadRequest, severityWarning,
		"'%1' is not a choice for %2 of %3.")
	msgParameterRange = baseMessage("ActionParameterValueOutOfRange", http.StatusBadRequest, severityWarning,
		"'%1' is out of range for %2 of %3.")
)

// Query parameters.
var (
	msgQueryUnsupported = baseMessage("QueryParameterUnsupported", http.StatusNotImplemented, severityWarning,
		"This service does not offer the query parameter %1.")
	msgQueryFormat = baseMessage("QueryParameterValueFormatError", http.StatusBadRequest, severityWarning,
		"'%1' has the wrong form for %2.")
	msgQueryRange = baseMessage("QueryParameterOutOfRange", http.StatusBadRequest, severityWarning,
		"'%1' is out of range for %2, which takes %3.")
	msgQueryResource = baseMessage("QueryNotSupportedOnResource", http.StatusBadRequest, severityWarning,
		"The query does not apply to this resource.")
	msgQueryMethod = baseMessage("QueryNotSupportedOnOperation", http.StatusBadRequest, severityWarning,
		"Only a read takes query parameters.")
	msgQueryCombination = baseMessage("QueryCombinationInvalid", http.StatusBadRequest, severityWarning,
		"These query parameters cannot be combined.")
)

// Outcomes.
var (
	msgGeneralError = baseMessage("GeneralError", http.StatusBadRequest, severityCritical,
		"The request was refused.")
	msgInUse = baseMessage("ResourceInUse", http.StatusConflict, severityWarning,
		"The resource's present state does not allow this.")
	msgCannotDelete = baseMessage("ResourceCannotBeDeleted", http.StatusMethodNotAllowed, severityCritical,
		"This resource cannot be deleted.")
	msgNoSpace = baseMessage("InsufficientStorage", http.StatusInsufficientStorage, severityCritical,
		"There is not enough room.")
	msgOperationFailed = baseMessage("OperationFailed", http.StatusBadGateway, severityWarning,
		"A server that this request depends on failed.")
	msgTimeout = baseMessage("OperationTimeout", http.StatusGatewayTimeout, severityWarning,
		"The operation did not finish in time.")
	msgUnavailable = baseMessage("ServiceTemporarilyUnavailable", http.StatusServiceUnavailable, severityCritical,
		"The service cannot answer now; try again in %1 seconds.")
	msgInternal = baseMessage("InternalError", http.StatusInternalServerError, severityCritical,
		"The service could not carry out the request.")
)
