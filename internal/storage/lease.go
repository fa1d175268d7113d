package storage

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	gcs "cloud.google.com/go/storage"
)

// A lock on Cloud Storage is a lease: an object that its holder rewrites periodically. The
// holder times out well before another process may take over, to allow for clock skew.
const (
	leaseRenewalInterval = 10 * time.Second
	leaseRenewalTimeout  = 45 * time.Second
	leaseExpiry          = 90 * time.Second
)

type lease struct {
	name       string
	object     *gcs.ObjectHandle
	generation int64
	// holderID is the object's contents, unique to this acquisition.
	holderID string
	// validCtx is done once the lease is lost or released.
	validCtx context.Context
	// markLost cancels validCtx and the holder's context.
	markLost func()
}

// leasesKey is the context key of the []*lease that guard the writes under a context.
type leasesKey struct{}

func (gcsBackend) tryLock(ctx context.Context, name string) (context.Context, func(), error) {
	l, err := withObject("lock", name, func(o *gcs.ObjectHandle) (*lease, error) {
		l := &lease{name: name, object: o, holderID: rand.Text()}
		attrs, err := o.Attrs(ctx)
		switch {
		case errors.Is(err, gcs.ErrObjectNotExist):
			return l, nil
		case err != nil:
			return nil, err
		case time.Since(attrs.Created) < leaseExpiry:
			return nil, errLocked
		}
		l.generation = attrs.Generation
		return l, nil
	})
	if err == nil {
		err = l.renewLease(ctx)
	}
	if errors.Is(err, errConcurrentWrite) {
		return nil, nil, errLocked
	} else if err != nil {
		return nil, nil, err
	}

	outerLeases, _ := ctx.Value(leasesKey{}).([]*lease)
	lockCtx, cancelLock := context.WithCancelCause(context.WithValue(ctx, leasesKey{}, append(slices.Clip(outerLeases), l)))
	// Renewal outlives ctx, since a cancelled holder still saves a checkpoint or cleans up.
	validCtx, invalidate := context.WithCancel(context.WithoutCancel(ctx))
	l.validCtx, l.markLost = validCtx, func() {
		cancelLock(ErrLockLost)
		invalidate()
	}
	var renewal sync.WaitGroup
	renewal.Go(l.renewPeriodically)
	return lockCtx, func() {
		isHeld := l.checkHolder(validCtx) == nil
		invalidate()
		renewal.Wait()
		cancelLock(nil)
		if isHeld {
			// If this fails, the lease expires.
			_ = requireGeneration(l.object, l.generation).Delete(context.WithoutCancel(ctx))
		}
	}, nil
}

func (l *lease) renewLease(ctx context.Context) error {
	// A renewal that was cancelled in flight would leave the generation unknown.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaseRenewalTimeout)
	defer cancel()
	u := newUpload(ctx, l.name, l.object, l.generation)
	_, _ = io.WriteString(u, l.holderID) // only buffers
	err := u.finishUpload()
	l.generation = u.generation
	return wrapGCSError("lock", l.name, err)
}

// renewPeriodically renews the lease until it is released or lost.
func (l *lease) renewPeriodically() {
	for {
		select {
		case <-l.validCtx.Done():
			return
		case <-time.After(leaseRenewalInterval):
			if l.renewLease(l.validCtx) != nil {
				l.markLost()
			}
		}
	}
}

// checkHolder returns [ErrLockLost] unless the lock object still names this holder. It asks
// the server, since a process that was suspended has not yet failed a renewal.
func (l *lease) checkHolder(ctx context.Context) error {
	if l.validCtx.Err() != nil {
		return ErrLockLost
	}
	holderID, err := ReadFile(ctx, l.name)
	if ignoreNotExist(err) == nil && string(holderID) != l.holderID {
		l.markLost()
		return ErrLockLost
	}
	return err
}

// runWithLeases calls write if every lease in ctx is still held, and cancels it if one is lost.
//
// Cloud Storage cannot make a write conditional on another object. So write must require the
// generation that its target had before this call: a request that is delayed past the check
// then cannot overwrite or delete anything that the next holder has written.
func runWithLeases(ctx context.Context, write func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	leases, _ := ctx.Value(leasesKey{}).([]*lease)
	for _, l := range leases {
		if err := l.checkHolder(ctx); err != nil {
			return err
		}
		defer context.AfterFunc(l.validCtx, func() { cancel(ErrLockLost) })()
	}
	if err := write(ctx); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}
