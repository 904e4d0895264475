package chartproof

// Object is a Kubernetes object.
type Object = map[string]any

// Rendered is the result of Client.Render.
type Rendered struct {
	Manifest string   `json:"manifest"`
	Objects  []Object `json:"objects"`
	// Warnings name the documents that are not among Objects, because nothing can apply them.
	Warnings []Finding `json:"-"`
}

// Report is the result of Client.Compare.
type Report struct {
	Findings []Finding `json:"findings"`
	Notes    []Note    `json:"notes"`
}

// Finding is one difference that matters.
type Finding struct {
	// Type is "missing", "at-risk", "changed" and so on.
	Type     string    `json:"type"`
	Side     string    `json:"side"`
	Resource *Resource `json:"resource"`
	Message  string    `json:"message"`
	Causes   []Cause   `json:"causes"`
	Fix      string    `json:"fix"`
}

// Resource names an object.
type Resource struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace"`
	Name       string `json:"name"`
}

// Cause is the place where a template read the fact that decided a Finding.
type Cause struct {
	File      string `json:"file"`
	Line      int    `json:"line"`
	Fact      string `json:"fact"`
	Confirmed bool   `json:"confirmed"`
}

// Note is a difference that loses nothing, or a limit of the check.
type Note struct {
	Topic   string `json:"topic"`
	Message string `json:"message"`
}

// Error is the server's refusal of one request. The Client goes on working.
type Error struct {
	// Kind is "template", "values", "cluster", "limit" and so on.
	Kind    string `json:"kind"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }
