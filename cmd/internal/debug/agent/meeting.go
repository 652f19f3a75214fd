package agent

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"pat/internal/whole"
)

// Meeting is a private folder in which the agents leave their addresses for the prompt. It also holds a new key,
// which both ends of each TLS connection must have.
type Meeting string

// Card is what an agent leaves there.
type Card struct {
	Rank, Size, PID int // Size is 0 when unknown
	Address         string
}

type invitation struct {
	Host        string
	Key         ed25519.PrivateKey
	Certificate []byte
}

const serverName = "pat-debug"

// NewMeeting makes the folder in the working directory, which other nodes are likeliest to share.
func NewMeeting() (Meeting, error) {
	public, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return "", err
	}
	// The nodes' clocks may disagree.
	template := &x509.Certificate{DNSNames: []string{serverName}, NotBefore: time.Unix(0, 0), NotAfter: time.Now().AddDate(1, 0, 0)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, key)
	if err != nil {
		return "", err
	}
	here, _ := os.Getwd()
	folder, err := os.MkdirTemp(here, ".pat-debug-")
	if err != nil {
		if folder, err = os.MkdirTemp("", "pat-debug-"); err != nil {
			return "", err
		}
	}
	host, _ := os.Hostname()
	return Meeting(folder), Meeting(folder).write("invitation", invitation{host, key, certificate})
}

// Remove ends the meeting. Connections last.
func (m Meeting) Remove() { _ = os.RemoveAll(string(m)) }

func (m Meeting) write(name string, value any) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return whole.WriteFile(filepath.Join(string(m), name), encoded, 0o600)
}

func (m Meeting) read(name string, value any) error {
	encoded, err := os.ReadFile(filepath.Join(string(m), name))
	if err != nil {
		return fmt.Errorf("%w; run pat-debug in a directory that all nodes share and you can write", err)
	}
	return json.Unmarshal(encoded, value)
}

// credentials also gives the prompt's host.
func (m Meeting) credentials() (*tls.Config, string, error) {
	var i invitation
	if err := m.read("invitation", &i); err != nil {
		return nil, "", err
	}
	certificate, err := x509.ParseCertificate(i.Certificate)
	if err != nil {
		return nil, "", err
	}
	only := x509.NewCertPool()
	only.AddCert(certificate)
	return &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{i.Certificate}, PrivateKey: i.Key}},
		RootCAs:      only, ClientCAs: only, ClientAuth: tls.RequireAndVerifyClientCert,
		ServerName: serverName, MinVersion: tls.VersionTLS13,
	}, i.Host, nil
}

// TakeCards returns the cards that have come since the last call.
func (m Meeting) TakeCards() (cards []Card) {
	entries, _ := os.ReadDir(string(m))
	for _, entry := range entries {
		var card Card
		if m.read(entry.Name(), &card) == nil && entry.Name() == card.name() {
			cards = append(cards, card)
			_ = os.Remove(filepath.Join(string(m), entry.Name()))
		}
	}
	return cards
}

func (c Card) name() string { return fmt.Sprintf("card.%d.%d", c.Rank, c.PID) }

// Dial connects the prompt to an agent.
func (m Meeting) Dial(ctx context.Context, card Card) (*tls.Conn, error) {
	config, _, err := m.credentials()
	if err != nil {
		return nil, err
	}
	connection, err := (&tls.Dialer{Config: config, NetDialer: &net.Dialer{Timeout: time.Minute}}).DialContext(ctx, "tcp", card.Address)
	if err != nil {
		return nil, fmt.Errorf("cannot reach rank %d: %w; run pat-debug on a node that can", card.Rank, err)
	}
	return connection.(*tls.Conn), nil
}

// accept waits for the prompt, and then listens no more. On the prompt's node it listens on loopback alone.
func (m Meeting) accept(card Card) (net.Conn, error) {
	config, promptHost, err := m.credentials()
	if err != nil {
		return nil, err
	}
	host, _ := os.Hostname()
	if host == promptHost {
		host = "127.0.0.1"
	}
	bound := host
	if net.ParseIP(host) == nil {
		bound = "" // a node's own idea of its name is often loopback
	}
	listener, err := tls.Listen("tcp", net.JoinHostPort(bound, "0"), config)
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	card.Address = net.JoinHostPort(host, fmt.Sprint(listener.Addr().(*net.TCPAddr).Port))
	if err := m.write(card.name(), card); err != nil {
		return nil, err
	}
	proven := make(chan net.Conn, 1)
	go func() {
		for connection, err := listener.Accept(); err == nil; connection, err = listener.Accept() {
			go func() {
				if connection.(*tls.Conn).Handshake() == nil {
					proven <- connection
				} else {
					connection.Close()
				}
			}()
		}
	}()
	for range 120 {
		select {
		case connection := <-proven:
			return connection, nil
		case <-time.After(time.Second):
		}
		if _, err := os.Stat(string(m)); err != nil && len(proven) == 0 {
			break
		}
	}
	return nil, errors.New("the prompt did not call")
}
