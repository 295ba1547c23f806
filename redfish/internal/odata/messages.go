package odata

import "net/http"

// Severities of a message.
const (
	SeverityOK       = "OK"
	SeverityWarning  = "Warning"
	SeverityCritical = "Critical"
)

// The version of the Base registry, and the start of its message ids.
const (
	BaseRegistryVersion = "1.22.1"
	BaseRegistryPrefix  = "Base.1.22."
)

// MessageKind is an entry of DMTF's Base registry. Its id, severity and
// arguments are the standard's; the words are ours.
type MessageKind struct {
	ID       string
	Status   int
	Severity string
	Text     string // with %1, %2... for the arguments
}

// BaseMessages lists each kind, for the registry that the service publishes.
var BaseMessages []*MessageKind

func baseMessage(id string, status int, severity, text string) *MessageKind {
	k := &MessageKind{id, status, severity, text}
	BaseMessages = append(BaseMessages, k)
	return k
}

// The request as a whole.
var (
	ResourceMissingAtURI = baseMessage("ResourceMissingAtURI", http.StatusNotFound, SeverityCritical,
		"There is nothing at %1.")
	OperationNotAllowed = baseMessage("OperationNotAllowed", http.StatusMethodNotAllowed, SeverityCritical,
		"This resource does not take that method.")
	HeaderInvalid = baseMessage("HeaderInvalid", http.StatusBadRequest, SeverityCritical,
		"The header '%1' cannot be honoured.")
	PreconditionFailed = baseMessage("PreconditionFailed", http.StatusPreconditionFailed, SeverityCritical,
		"The resource's ETag does not meet the request's condition; read it again.")
	PayloadTooLarge = baseMessage("PayloadTooLarge", http.StatusRequestEntityTooLarge, SeverityCritical,
		"The request is too large.")
	MalformedJSON = baseMessage("MalformedJSON", http.StatusBadRequest, SeverityCritical,
		"The body is not valid JSON.")
	UnrecognizedRequestBody = baseMessage("UnrecognizedRequestBody", http.StatusBadRequest, SeverityWarning,
		"The body must be a JSON object.")
	NoOperation = baseMessage("NoOperation", http.StatusBadRequest, SeverityWarning,
		"The body names no property to change.")
)

// Properties of a PATCH, or of a POST to a collection.
var (
	PropertyUnknown = baseMessage("PropertyUnknown", http.StatusBadRequest, SeverityWarning,
		"This resource has no property %1.")
	PropertyNotWritable = baseMessage("PropertyNotWritable", http.StatusBadRequest, SeverityWarning,
		"%1 is read-only.")
	PropertyDuplicate = baseMessage("PropertyDuplicate", http.StatusBadRequest, SeverityWarning,
		"%1 appears more than once.")
	PropertyMissing = baseMessage("PropertyMissing", http.StatusBadRequest, SeverityWarning,
		"%1 is required.")
	PropertyValueTypeError = baseMessage("PropertyValueTypeError", http.StatusBadRequest, SeverityWarning,
		"'%1' has the wrong type for %2.")
	PropertyValueFormatError = baseMessage("PropertyValueFormatError", http.StatusBadRequest, SeverityWarning,
		"'%1' has the wrong form for %2.")
	PropertyValueNotInList = baseMessage("PropertyValueNotInList", http.StatusBadRequest, SeverityWarning,
		"'%1' is not a choice for %2.")
	PropertyValueOutOfRange = baseMessage("PropertyValueOutOfRange", http.StatusBadRequest, SeverityWarning,
		"'%1' is out of range for %2.")
	PropertyValueConflict = baseMessage("PropertyValueConflict", http.StatusBadRequest, SeverityWarning,
		"%1 does not agree with %2.")
	StringValueTooLong = baseMessage("StringValueTooLong", http.StatusBadRequest, SeverityWarning,
		"'%1' is longer than %2 bytes.")
	ArraySizeTooLong = baseMessage("ArraySizeTooLong", http.StatusBadRequest, SeverityWarning,
		"%1 holds at most %2 elements.")
)

// Parameters of an action.
var (
	ActionParameterUnknown = baseMessage("ActionParameterUnknown", http.StatusBadRequest, SeverityWarning,
		"%1 has no parameter %2.")
	ActionParameterDuplicate = baseMessage("ActionParameterDuplicate", http.StatusBadRequest, SeverityWarning,
		"%1 was given %2 more than once.")
	ActionParameterMissing = baseMessage("ActionParameterMissing", http.StatusBadRequest, SeverityCritical,
		"%1 needs the parameter %2.")
	ActionParameterValueTypeError = baseMessage("ActionParameterValueTypeError", http.StatusBadRequest, SeverityWarning,
		"'%1' has the wrong type for %2 of %3.")
	ActionParameterValueFormatError = baseMessage("ActionParameterValueFormatError", http.StatusBadRequest, SeverityWarning,
		"'%1' has the wrong form for %2 of %3.")
	ActionParameterValueNotInList = baseMessage("ActionParameterValueNotInList", http.StatusBadRequest, SeverityWarning,
		"'%1' is not a choice for %2 of %3.")
	ActionParameterValueOutOfRange = baseMessage("ActionParameterValueOutOfRange", http.StatusBadRequest, SeverityWarning,
		"'%1' is out of range for %2 of %3.")
)

// Query parameters.
var (
	QueryParameterUnsupported = baseMessage("QueryParameterUnsupported", http.StatusNotImplemented, SeverityWarning,
		"This service does not offer the query parameter %1.")
	QueryParameterValueFormatError = baseMessage("QueryParameterValueFormatError", http.StatusBadRequest, SeverityWarning,
		"'%1' has the wrong form for %2.")
	QueryParameterOutOfRange = baseMessage("QueryParameterOutOfRange", http.StatusBadRequest, SeverityWarning,
		"'%1' is out of range for %2, which takes %3.")
	QueryNotSupportedOnResource = baseMessage("QueryNotSupportedOnResource", http.StatusBadRequest, SeverityWarning,
		"The query does not apply to this resource.")
	QueryNotSupportedOnOperation = baseMessage("QueryNotSupportedOnOperation", http.StatusBadRequest, SeverityWarning,
		"Only a read takes query parameters.")
	QueryCombinationInvalid = baseMessage("QueryCombinationInvalid", http.StatusBadRequest, SeverityWarning,
		"These query parameters cannot be combined.")
)

// Outcomes.
var (
	GeneralError = baseMessage("GeneralError", http.StatusBadRequest, SeverityCritical,
		"The request was refused.")
	ResourceInUse = baseMessage("ResourceInUse", http.StatusConflict, SeverityWarning,
		"The resource's present state does not allow this.")
	ResourceCannotBeDeleted = baseMessage("ResourceCannotBeDeleted", http.StatusMethodNotAllowed, SeverityCritical,
		"This resource cannot be deleted.")
	InsufficientStorage = baseMessage("InsufficientStorage", http.StatusInsufficientStorage, SeverityCritical,
		"There is not enough room.")
	OperationFailed = baseMessage("OperationFailed", http.StatusBadGateway, SeverityWarning,
		"A server that this request depends on failed.")
	OperationTimeout = baseMessage("OperationTimeout", http.StatusGatewayTimeout, SeverityWarning,
		"The operation did not finish in time.")
	ServiceTemporarilyUnavailable = baseMessage("ServiceTemporarilyUnavailable", http.StatusServiceUnavailable, SeverityCritical,
		"The service cannot answer now; try again in %1 seconds.")
	InternalError = baseMessage("InternalError", http.StatusInternalServerError, SeverityCritical,
		"The service could not carry out the request.")
)

// Access and limits.
var (
	// The text avoids the word "password": many labs use that as their password,
	// and scanners would report it as leaked.
	NoValidSession = baseMessage("NoValidSession", http.StatusUnauthorized, SeverityCritical,
		"The request has neither a live session nor valid credentials.")
	InsufficientPrivilege = baseMessage("InsufficientPrivilege", http.StatusForbidden, SeverityCritical,
		"This account may not do that.")
	AccessForbidden = baseMessage("AccessForbidden", http.StatusForbidden, SeverityCritical,
		"The request is not allowed.")
	PasswordChangeRequired = baseMessage("PasswordChangeRequired", http.StatusForbidden, SeverityCritical,
		"This account needs a new password first: PATCH the Password of %1.")
	ResourceAlreadyExists = baseMessage("ResourceAlreadyExists", http.StatusConflict, SeverityCritical,
		"There is already a %1 whose %2 is '%3'.")
	CreateLimitReachedForResource = baseMessage("CreateLimitReachedForResource", http.StatusConflict, SeverityCritical,
		"This collection is full.")
	EventSubscriptionLimitExceeded = baseMessage("EventSubscriptionLimitExceeded", http.StatusServiceUnavailable, SeverityCritical,
		"There is no room for another subscription or stream; delete one.")
	EventBufferExceeded = baseMessage("EventBufferExceeded", http.StatusOK, SeverityWarning,
		"Events were lost because the subscriber fell behind.")
	SessionLimitExceeded = baseMessage("SessionLimitExceeded", http.StatusServiceUnavailable, SeverityCritical,
		"There is no room for another session; end one, or use Basic authentication.")
)
