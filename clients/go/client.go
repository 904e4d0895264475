// Package chartproof talks to a running `chartproof serve`.
//
// One Client serves any number of goroutines. It keeps one process, which shares charts, clusters and
// parsed templates between all requests.
package chartproof

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"sync"
)

// Client is a connection to one `chartproof serve` process.
type Client struct {
	process *exec.Cmd
	input   io.WriteCloser
	lines   chan []byte   // to the goroutine that writes, so that a full pipe does not outlast a context
	closing chan struct{} // closed by Close
	done    chan struct{} // closed when the process has ended; exit then says how
	exit    error
	close   sync.Once

	lock    sync.Mutex
	lastID  uint64
	waiting map[uint64]chan answer
}

// The id comes first, so that even the refusal of an overlong request can carry it.
type request struct {
	ID      uint64 `json:"id,omitempty"`
	Method  string `json:"method"`
	Params  any    `json:"params"`
	Cluster string `json:"cluster,omitempty"`
}

type answer struct {
	ID       uint64          `json:"id"`
	Result   json.RawMessage `json:"result"`
	Warnings []Finding       `json:"warnings"`
	Error    *Error          `json:"error"`
}

// Start runs a command such as exec.Command("chartproof", "serve"), and takes over its standard input
// and output.
func Start(process *exec.Cmd) (*Client, error) {
	input, err := process.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, err := process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := process.Start(); err != nil {
		return nil, err
	}
	client := &Client{
		process: process,
		input:   input,
		lines:   make(chan []byte),
		closing: make(chan struct{}),
		done:    make(chan struct{}),
		waiting: map[uint64]chan answer{},
	}
	go client.write()
	go client.read(output)
	return client, nil
}

// Close lets the requests that were sent finish, and waits for the process to end.
func (c *Client) Close() error {
	c.close.Do(func() { close(c.closing) })
	<-c.done
	return c.exit
}

// Render renders a release, given by the keys that it has in chartproof.yaml.
func (c *Client) Render(ctx context.Context, release any) (*Rendered, error) {
	var rendered Rendered
	warnings, err := c.call(ctx, request{Method: "render", Params: release}, &rendered)
	if err != nil {
		return nil, err
	}
	rendered.Warnings = warnings
	return &rendered, nil
}

// Compare holds each mode of a release against a real install.
func (c *Client) Compare(ctx context.Context, release any) (*Report, error) {
	var report Report
	if _, err := c.call(ctx, request{Method: "compare", Params: release}, &report); err != nil {
		return nil, err
	}
	return &report, nil
}

// PulumiTemplate answers the provider's own template call. The cluster is "live", a mock such as "1.34",
// a snapshot file, or empty for none. Each document that Pulumi would drop in silence is a warning.
func (c *Client) PulumiTemplate(ctx context.Context, jsonOpts, cluster string) ([]Object, []Finding, error) {
	var objects []Object
	warnings, err := c.call(ctx, request{Method: "pulumi.template", Params: json.RawMessage(jsonOpts), Cluster: cluster}, &objects)
	return objects, warnings, err
}

func (c *Client) call(ctx context.Context, asked request, result any) ([]Finding, error) {
	reply := make(chan answer, 1)
	c.lock.Lock()
	c.lastID++
	asked.ID = c.lastID
	c.waiting[asked.ID] = reply
	c.lock.Unlock()
	defer func() {
		c.lock.Lock()
		delete(c.waiting, asked.ID)
		c.lock.Unlock()
	}()

	if err := c.send(ctx, asked); err != nil {
		return nil, err
	}
	var got answer
	select {
	case got = <-reply:
	case <-ctx.Done():
		go c.send(context.Background(), request{Method: "cancel", Params: map[string]uint64{"id": asked.ID}})
		return nil, ctx.Err()
	case <-c.done:
		// The answer may have come just before the end.
		if len(reply) == 0 {
			return nil, c.gone()
		}
		got = <-reply
	}
	if got.Error != nil {
		return nil, got.Error
	}
	return got.Warnings, json.Unmarshal(got.Result, result)
}

func (c *Client) send(ctx context.Context, asked request) error {
	line, err := json.Marshal(asked)
	if err != nil {
		return err
	}
	select {
	case c.lines <- append(line, '\n'):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-c.done:
		return c.gone()
	}
}

func (c *Client) gone() error {
	return errors.Join(errors.New("chartproof serve has ended"), c.exit)
}

func (c *Client) write() {
	defer c.input.Close()
	for {
		select {
		case line := <-c.lines:
			if _, err := c.input.Write(line); err != nil {
				return
			}
		case <-c.closing:
			return
		case <-c.done:
			return
		}
	}
}

func (c *Client) read(output io.Reader) {
	defer close(c.done)
	decoder := json.NewDecoder(bufio.NewReader(output))
	for {
		var got answer
		if err := decoder.Decode(&got); err == io.EOF {
			c.exit = c.process.Wait()
			return
		} else if err != nil {
			c.exit = errors.Join(fmt.Errorf("cannot read an answer: %w", err), c.process.Process.Kill(), c.process.Wait())
			return
		}
		c.lock.Lock()
		if reply, ok := c.waiting[got.ID]; ok {
			reply <- got
			delete(c.waiting, got.ID)
		}
		c.lock.Unlock()
	}
}
