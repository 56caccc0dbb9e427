package kafkaauth

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/smithy-go/logging"
	"github.com/twmb/franz-go/pkg/sasl"
	mskiam "github.com/twmb/franz-go/pkg/sasl/aws"
)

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
	settings, err := awsconfig.LoadDefaultConfig(ctx,
		awsconfig.WithSharedConfigProfile(c.profile),
		awsconfig.WithLogger(logging.Nop{}),
		awsconfig.WithCredentialsCacheOptions(func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = awsRenewAhead }),
	)
	if err != nil {
		return nil, fmt.Errorf("read the AWS settings: %w", err)
	}
	return settings.Credentials, nil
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
