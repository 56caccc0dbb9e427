// Package kafkaauth gets the short-lived credentials of a login to MSK, and renews them. Its errors quote no secret.
package kafkaauth

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/endpointcreds"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/smithy-go/logging"
	"github.com/twmb/franz-go/pkg/sasl"
	mskiam "github.com/twmb/franz-go/pkg/sasl/aws"
)

// timeout limits a request for credentials. The Kafka client sets no limit of its own on a login.
const timeout = 10 * time.Second

// Credentials are renewed this long before they expire, so that none expires on its way to the broker.
const awsRenewAhead = 5 * time.Minute

// MSKIAM logs in with the credentials of the AWS SDK's default chain. An empty profile leaves the choice to the SDK.
// It reads the SDK's settings now, to find mistakes in them, and asks for credentials only at a login.
func MSKIAM(profile string) (sasl.Mechanism, error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	chain := &awsChain{profile: profile}
	if _, err := chain.load(ctx); err != nil {
		return nil, err
	}
	return mskiam.ManagedStreamingIAM(chain.login), nil
}

type awsChain struct {
	profile string

	mu       sync.Mutex
	provider aws.CredentialsProvider // nil unless its last credentials were of a kind that it renews
}

func (c *awsChain) load(ctx context.Context) (aws.CredentialsProvider, error) {
	client := awshttp.NewBuildableClient().WithTransportOptions(refuseRedirects)
	settings, err := awsconfig.LoadDefaultConfig(ctx,
		awsconfig.WithHTTPClient(client),
		awsconfig.WithEndpointCredentialOptions(func(o *endpointcreds.Options) { o.HTTPClient = client }),
		awsconfig.WithSharedConfigProfile(c.profile),
		awsconfig.WithLogger(logging.Nop{}),
		awsconfig.WithCredentialsCacheOptions(func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = awsRenewAhead }),
	)
	if err != nil {
		return nil, fmt.Errorf("read the AWS settings: %w", err)
	}
	return settings.Credentials, nil
}

// refuseRedirects keeps the SDK from following a 307 with the token that it trades for credentials.
// Its client has no setting for that, but the transport asks for the proxy before it sends anything.
func refuseRedirects(transport *http.Transport) {
	transport.Proxy = func(request *http.Request) (*url.URL, error) {
		if request.Response != nil {
			return nil, errors.New("the answer was a redirect, which is not followed")
		}
		return http.ProxyFromEnvironment(request)
	}
}

func (c *awsChain) login(ctx context.Context) (mskiam.Auth, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	credentials, err := c.retrieve(ctx)
	if _, fromProcess := errors.AsType[*processcreds.ProviderError](err); fromProcess {
		// The SDK's message can quote what the program printed.
		err = errors.New("the profile's credential_process gave none; run it by hand to see why")
	}
	if err != nil {
		return mskiam.Auth{}, fmt.Errorf("get AWS credentials: %w", err)
	}
	return mskiam.Auth{
		AccessKey:    credentials.AccessKeyID,
		SecretKey:    credentials.SecretAccessKey,
		SessionToken: credentials.SessionToken,
		UserAgent:    "pinot-guard",
	}, nil
}

func (c *awsChain) retrieve(ctx context.Context) (credentials aws.Credentials, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.provider == nil {
		c.provider, err = c.load(ctx)
		if err != nil {
			return aws.Credentials{}, err
		}
	}
	credentials, err = c.provider.Retrieve(ctx)
	// The SDK reads its files once, and would keep the keys that it found there for ever.
	if err != nil || !credentials.CanExpire {
		c.provider = nil
	}
	return credentials, err
}
