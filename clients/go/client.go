// Package chartproof talks to a running `chartproof serve`.
//
// One Client serves any number of goroutines. It keeps one process, which shares charts, clusters and
// parsed templates between all requests, and starts it again if it dies.
package chartproof

import (
	"context"
	"encoding/json"
	"errors"
	"os/exec"
	"sync"
)

// ErrEnded says that a request got no answer: the Client is closed, or the server died twice over it.
var ErrEnded = errors.New("chartproof serve has ended")

// Client is a connection to `chartproof serve`.
type Client struct {
	lock     sync.Mutex
	process  *process
	isClosed bool
}

// Start runs a command such as exec.Command("chartproof", "serve"), and takes over its standard input
// and output. Only Close ends the Client: a process that the command's own context kills is started again.
func Start(command *exec.Cmd) (*Client, error) {
	process, err := launch(command)
	if err != nil {
		return nil, err
	}
	return &Client{process: process}, nil
}

// Close lets the requests that were sent finish, and waits for the process to end.
func (c *Client) Close() error {
	c.lock.Lock()
	c.isClosed = true
	process := c.process
	c.lock.Unlock()
	return process.stop()
}

// Render renders a release, given by the keys that it has in chartproof.yaml and those of a request.
func (c *Client) Render(ctx context.Context, release any) (*Rendered, error) {
	var rendered Rendered
	answer, err := c.decode(ctx, request{Method: "render", Params: release}, &rendered)
	if err != nil {
		return nil, err
	}
	rendered.Warnings, rendered.Notes = answer.Warnings, answer.Notes
	return &rendered, nil
}

// Compare compares each mode of a release with a real install.
func (c *Client) Compare(ctx context.Context, release any) (*Report, error) {
	return c.report(ctx, "compare", release)
}

// Validate says whether the cluster would take a release.
func (c *Client) Validate(ctx context.Context, release any) (*Report, error) {
	return c.report(ctx, "validate", release)
}

// Diff says what going from one release to another changes, loses or fails on.
func (c *Client) Diff(ctx context.Context, before, after any) (*Report, error) {
	return c.report(ctx, "diff", Object{"old": before, "new": after})
}

// Drift says what was changed in the cluster since the last deploy.
func (c *Client) Drift(ctx context.Context, release any) (*Report, error) {
	return c.report(ctx, "drift", release)
}

// Version says what the server is, and what it can do.
func (c *Client) Version(ctx context.Context) (*Version, error) {
	var version Version
	if _, err := c.decode(ctx, request{Method: "version"}, &version); err != nil {
		return nil, err
	}
	return &version, nil
}

// PulumiChart answers the provider's template call for a helm.v3.Chart, with Objects, Warnings and Notes.
// The cluster is "live", a mock such as "1.34", a snapshot file, or empty for none. Each document that
// Pulumi would drop in silence is a warning.
func (c *Client) PulumiChart(ctx context.Context, jsonOpts, cluster string) (*Rendered, error) {
	var objects []Object
	asked := request{Method: "pulumi.template", Params: json.RawMessage(jsonOpts), Cluster: cluster}
	answer, err := c.decode(ctx, asked, &objects)
	if err != nil {
		return nil, err
	}
	return &Rendered{Objects: objects, Warnings: answer.Warnings, Notes: answer.Notes}, nil
}

// PulumiTemplate is PulumiChart for a caller that wants no notes.
func (c *Client) PulumiTemplate(ctx context.Context, jsonOpts, cluster string) ([]Object, []Finding, error) {
	rendered, err := c.PulumiChart(ctx, jsonOpts, cluster)
	if err != nil {
		return nil, nil, err
	}
	return rendered.Objects, rendered.Warnings, nil
}

// Call gives the answer to any method with its result as it came, for what a newer server has added.
func (c *Client) Call(ctx context.Context, method string, params any) (*Answer, error) {
	return c.call(ctx, request{Method: method, Params: params})
}

func (c *Client) report(ctx context.Context, method string, release any) (*Report, error) {
	var report Report
	answer, err := c.decode(ctx, request{Method: method, Params: release}, &report)
	if err != nil {
		return nil, err
	}
	report.Notes = append(report.Notes, answer.Notes...)
	return &report, nil
}

func (c *Client) decode(ctx context.Context, asked request, result any) (*Answer, error) {
	answer, err := c.call(ctx, asked)
	if err != nil {
		return nil, err
	}
	return answer, json.Unmarshal(answer.Result, result)
}

// No method writes to a cluster, so a request that a dying server left open is sent again. Once is
// enough: it may be what kills the server.
func (c *Client) call(ctx context.Context, asked request) (answer *Answer, err error) {
	for range 2 {
		var process *process
		if process, err = c.running(); err != nil {
			break
		}
		if answer, err = process.call(ctx, asked); !errors.Is(err, ErrEnded) {
			break
		}
	}
	return answer, err
}

func (c *Client) running() (*process, error) {
	c.lock.Lock()
	defer c.lock.Unlock()
	if c.isClosed {
		return nil, ErrEnded
	}
	if c.process.hasEnded() {
		process, err := c.process.again()
		if err != nil {
			return nil, errors.Join(ErrEnded, err)
		}
		c.process = process
	}
	return c.process, nil
}
