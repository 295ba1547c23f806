package redfish

const serialID = "1"

func init() {
	register(FeaturesFull, []Resource{
		{Path: ManagerPath.Sub("SerialInterfaces"), Schema: "SerialInterfaceCollection", Linked: true, Get: Allow(login, listSerialInterfaces)},
		{Path: ManagerPath.Sub("SerialInterfaces/" + serialID), Schema: "SerialInterface.v1_3_0", Get: Allow(login, getSerialInterface)},
	})
}

// consoleURI is empty if the machine's console cannot be reached.
func consoleURI(r *Request) string {
	if r.opts.ConsoleURI == nil || !r.Machine.HasConsole {
		return ""
	}
	return r.opts.ConsoleURI(r.Machine.UUID)
}

// serialOverLANPort is zero if the machine's console cannot be reached over IPMI.
func serialOverLANPort(r *Request) int {
	if !r.Machine.HasConsole {
		return 0
	}
	return ownEndpoint(r).IPMIPort
}

// hostConsole is a system's SerialConsole.
type hostConsole struct {
	SSH, Telnet struct{ ServiceEnabled bool }
	IPMI        struct {
		ServiceEnabled bool
		Port           int
	} `json:",omitzero"`
	WebSocket struct {
		ServiceEnabled, Interactive bool
		ConsoleURI                  string `json:",omitempty"`
	}
}

func newHostConsole(r *Request) (c hostConsole) {
	uri := consoleURI(r)
	c.WebSocket.ServiceEnabled, c.WebSocket.Interactive, c.WebSocket.ConsoleURI = uri != "", uri != "", uri
	c.IPMI.Port = serialOverLANPort(r)
	c.IPMI.ServiceEnabled = c.IPMI.Port != 0
	return c
}

// managerConsole is a manager's SerialConsole, where older clients look. It has no word for a WebSocket.
type managerConsole struct {
	ServiceEnabled        bool
	ConnectTypesSupported []string
}

func newManagerConsole(r *Request) managerConsole {
	switch webSocket := consoleURI(r) != ""; {
	case serialOverLANPort(r) == 0:
		return managerConsole{webSocket, []string{"Oem"}}
	case webSocket:
		return managerConsole{true, []string{"IPMI", "Oem"}}
	}
	return managerConsole{true, []string{"IPMI"}}
}

type serialInterface struct {
	Common
	InterfaceEnabled                                 bool
	BitRate, DataBits, Parity, StopBits, FlowControl string
}

func listSerialInterfaces(r *Request) (any, error) {
	var ports []link
	if r.Machine.HasConsole {
		ports = []link{{r.URI(serialID)}}
	}
	return newCollection(r, "Serial interfaces", ports), nil
}

// getSerialInterface reports the usual line settings. A virtual port works with any.
func getSerialInterface(r *Request) (any, error) {
	if !r.Machine.HasConsole {
		return nil, r.NotFound()
	}
	return serialInterface{r.Common("Serial console"), true, "115200", "8", "None", "1", "None"}, nil
}
