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

// process is one run of `chartproof serve`.
type process struct {
	command *exec.Cmd
	input   io.WriteCloser
	lines   chan []byte   // to the goroutine that writes, so that a full pipe does not outlast a context
	closing chan struct{} // closed by stop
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
	Params  any    `json:"params,omitempty"`
	Cluster string `json:"cluster,omitempty"`
}

type answer struct {
	Answer
	ID    uint64 `json:"id"`
	Error *Error `json:"error"`
}

func launch(command *exec.Cmd) (*process, error) {
	input, err := command.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, err := command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		return nil, err
	}
	p := &process{
		command: command,
		input:   input,
		lines:   make(chan []byte),
		closing: make(chan struct{}),
		done:    make(chan struct{}),
		waiting: map[uint64]chan answer{},
	}
	go p.write()
	go p.read(output)
	return p, nil
}

// again starts the same command once more. An exec.Cmd can run only once.
func (p *process) again() (*process, error) {
	old := p.command
	return launch(&exec.Cmd{
		Path: old.Path, Args: old.Args, Env: old.Env, Dir: old.Dir,
		Stderr: old.Stderr, ExtraFiles: old.ExtraFiles, SysProcAttr: old.SysProcAttr, WaitDelay: old.WaitDelay,
	})
}

func (p *process) hasEnded() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

func (p *process) stop() error {
	p.close.Do(func() { close(p.closing) })
	<-p.done
	return p.exit
}

func (p *process) call(ctx context.Context, asked request) (*Answer, error) {
	reply := make(chan answer, 1)
	p.lock.Lock()
	p.lastID++
	asked.ID = p.lastID
	p.waiting[asked.ID] = reply
	p.lock.Unlock()
	defer func() {
		p.lock.Lock()
		delete(p.waiting, asked.ID)
		p.lock.Unlock()
	}()

	if err := p.send(ctx, asked); err != nil {
		return nil, err
	}
	var got answer
	select {
	case got = <-reply:
	case <-ctx.Done():
		go p.send(context.Background(), request{Method: "cancel", Params: map[string]uint64{"id": asked.ID}})
		return nil, ctx.Err()
	case <-p.done:
		// The answer may have come just before the end.
		if len(reply) == 0 {
			return nil, errors.Join(ErrEnded, p.exit)
		}
		got = <-reply
	}
	if got.Error != nil {
		got.Error.Notes = got.Notes
		return nil, got.Error
	}
	return &got.Answer, nil
}

func (p *process) send(ctx context.Context, asked request) error {
	line, err := json.Marshal(asked)
	if err != nil {
		return err
	}
	select {
	case p.lines <- append(line, '\n'):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-p.done:
		return errors.Join(ErrEnded, p.exit)
	}
}

func (p *process) write() {
	defer p.input.Close()
	for {
		select {
		case line := <-p.lines:
			if _, err := p.input.Write(line); err != nil {
				return
			}
		case <-p.closing:
			return
		case <-p.done:
			return
		}
	}
}

func (p *process) read(output io.Reader) {
	defer close(p.done)
	decoder := json.NewDecoder(bufio.NewReader(output))
	for {
		var got answer
		if err := decoder.Decode(&got); err == io.EOF {
			p.exit = p.command.Wait()
			return
		} else if err != nil {
			p.exit = errors.Join(fmt.Errorf("cannot read an answer: %w", err), p.command.Process.Kill(), p.command.Wait())
			return
		}
		p.lock.Lock()
		if reply, ok := p.waiting[got.ID]; ok {
			reply <- got
			delete(p.waiting, got.ID)
		}
		p.lock.Unlock()
	}
}
