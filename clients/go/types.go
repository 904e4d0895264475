package chartproof

import "encoding/json"

// Object is a Kubernetes object.
type Object = map[string]any

// Answer is what Client.Call gives.
type Answer struct {
	Result   json.RawMessage `json:"result"`
	Warnings []Finding       `json:"warnings"`
	Notes    []Note          `json:"notes"`
}

// Rendered is the result of Client.Render.
type Rendered struct {
	Manifest string   `json:"manifest"`
	Objects  []Object `json:"objects"`
	Chart    Chart    `json:"chart"`
	// ReleaseNotes is what NOTES.txt prints. It may hold secrets.
	ReleaseNotes string `json:"notes"`
	// Warnings name the documents that are not among Objects, because nothing can apply them.
	Warnings []Finding `json:"-"`
	// Notes are what else there is to know, such as that the chart came from a stale cache.
	Notes []Note `json:"-"`
}

// Chart is the chart that a version or a range came to.
type Chart struct {
	Name       string `json:"name"`
	Version    string `json:"version"`
	AppVersion string `json:"appVersion"`
	Digest     string `json:"digest"`
	Deprecated bool   `json:"deprecated"`
}

// Version is the result of Client.Version.
type Version struct {
	Version  string   `json:"version"`
	Protocol int      `json:"protocol"`
	Methods  []string `json:"methods"`
	Modes    []string `json:"modes"`
}

// Error is the server's refusal of one request, or why a Check could not be done. The Client goes on working.
type Error struct {
	// Kind is "template", "values", "cluster", "limit" and so on.
	Kind      string     `json:"kind"`
	Message   string     `json:"message"`
	Limit     string     `json:"limit"`
	Hint      string     `json:"hint"`
	Locations []Location `json:"locations"`
	Notes     []Note     `json:"-"`
}

func (e *Error) Error() string { return e.Message }
