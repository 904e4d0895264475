package chartproof

// The types of docs/schemas/report.schema.json, which says what each field means. In a report on many
// releases, each Check field is a position in Report.Checks.

// Report is the result of Client.Compare, Client.Validate, Client.Diff and Client.Drift.
type Report struct {
	Version int `json:"version"`
	// Checks is for many releases. One with an Error has no findings, and is not clean.
	Checks   []Check    `json:"checks"`
	Sides    []Side     `json:"sides"`
	Findings []Finding  `json:"findings"`
	Notes    []Note     `json:"notes"`
	Fixes    []Fix      `json:"fixes"`
	Objects  []Presence `json:"objects"`
	Ignored  int        `json:"ignored"`
}

// Check is one release on one cluster.
type Check struct {
	Release     string `json:"release"`
	Namespace   string `json:"namespace"`
	Cluster     string `json:"cluster"`
	Environment string `json:"environment"`
	Scenario    string `json:"scenario"`
	Findings    int    `json:"findings"`
	Ignored     int    `json:"ignored"`
	Error       *Error `json:"error"`
}

// Side is one render, or one manifest.
type Side struct {
	Check      int    `json:"check"`
	Name       string `json:"name"`
	Mode       string `json:"mode"`
	Helm       string `json:"helm"`
	Cluster    string `json:"cluster"`
	Digest     string `json:"digest"`
	Source     string `json:"source"`
	AppVersion string `json:"appVersion"`
	// Objects is nil for a side that does not render.
	Objects *int `json:"objects"`
}

// Finding is one difference that matters.
type Finding struct {
	// Type is "missing", "rejected", "changed" and so on.
	Type        string     `json:"type"`
	Check       int        `json:"check"`
	Release     string     `json:"release"`
	Cluster     string     `json:"cluster"`
	Environment string     `json:"environment"`
	Scenario    string     `json:"scenario"`
	Side        string     `json:"side"`
	Resource    *Resource  `json:"resource"`
	Template    string     `json:"template"`
	Message     string     `json:"message"`
	Present     []string   `json:"present"`
	Absent      []string   `json:"absent"`
	Changes     []Change   `json:"changes"`
	Causes      []Cause    `json:"causes"`
	Group       int        `json:"group"`
	Locations   []Location `json:"locations"`
	Files       []File     `json:"files"`
	APIs        []string   `json:"apis"`
	KubeVersion string     `json:"kubeVersion"`
	Replacement string     `json:"replacement"`
	Advice      string     `json:"advice"`
	Fix         string     `json:"fix"`
	FixDetails  *Fix       `json:"fixDetails"`
}

// Resource names an object.
type Resource struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace"`
	Name       string `json:"name"`
}

// Change is one field that differs.
type Change struct {
	Path       string   `json:"path"`
	Expected   any      `json:"expected"`
	Actual     any      `json:"actual"`
	Absent     string   `json:"absent"`
	Lines      []Line   `json:"lines"`
	Parts      []Change `json:"parts"`
	Manager    string   `json:"manager"`
	Time       string   `json:"time"`
	Prediction string   `json:"prediction"`
}

// Line is one line of a diff.
type Line struct {
	Kind string `json:"kind"`
	Text string `json:"text"`
}

// File is a file that two sources do not share.
type File struct {
	Path  string `json:"path"`
	State string `json:"state"`
}

// Cause is the place where a template read the fact that decided a Finding.
type Cause struct {
	File       string     `json:"file"`
	Line       int        `json:"line"`
	Column     int        `json:"column"`
	Length     int        `json:"length"`
	SourceLine string     `json:"sourceLine"`
	Label      string     `json:"label"`
	Kind       string     `json:"kind"`
	Fact       string     `json:"fact"`
	Confirmed  bool       `json:"confirmed"`
	Seen       []Seen     `json:"seen"`
	Via        []Location `json:"via"`
}

// Seen is what one side saw of a fact.
type Seen struct {
	Side  string `json:"side"`
	Value string `json:"value"`
}

// Location is a place in a file. A Line of 0 means the whole file.
type Location struct {
	File       string `json:"file"`
	Line       int    `json:"line"`
	Column     int    `json:"column"`
	Length     int    `json:"length"`
	SourceLine string `json:"sourceLine"`
	Label      string `json:"label"`
}

// Fix is a change to a tool's inputs that was tried.
type Fix struct {
	Check       int      `json:"check"`
	Side        string   `json:"side"`
	Text        string   `json:"text"`
	APIVersions []string `json:"apiVersions"`
	KubeVersion string   `json:"kubeVersion"`
	Mends       int      `json:"mends"`
}

// Note is a difference that loses nothing, or a limit of the check.
type Note struct {
	Check     int        `json:"check"`
	Topic     string     `json:"topic"`
	Message   string     `json:"message"`
	Sides     []string   `json:"sides"`
	Resources []Resource `json:"resources"`
}

// Presence is an object, and the sides that have it.
type Presence struct {
	Check    int      `json:"check"`
	Resource Resource `json:"resource"`
	Sides    []string `json:"sides"`
}
