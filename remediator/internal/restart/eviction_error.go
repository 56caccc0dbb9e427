package restart

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const grantRights = "Check that its service account can log in, and may list pods and create pods/eviction there."

// evictionError turns the replies that leave a pod untouched into refusals.
func evictionError(target Target, err error) error {
	status := statusOf(err)
	if isAboutBudget(status) {
		return refuse(Disruption, "A disruption budget forbids evicting the %s (%s). Wait until it allows a disruption, or change it: see kubectl get pdb -n %s.",
			target.Name, explanation(status), target.Namespace)
	}
	switch status.Code {
	case http.StatusNotFound, http.StatusConflict:
		return refuse(NoSingleTarget, "The %s has changed or gone since it was located. Try again once the server's pod is running.", target.Name)
	case http.StatusUnauthorized, http.StatusForbidden:
		return refuse(Denied, "Kubernetes does not let the remediator evict the %s (%s). %s", target.Name, explanation(status), grantRights)
	case http.StatusBadRequest, http.StatusUnprocessableEntity:
		return refuse(Denied, "Kubernetes rejected the eviction of the %s (%s). Check the cluster's admission policies, or restart the server by hand.",
			target.Name, explanation(status))
	}
	return fmt.Errorf("ask Kubernetes to evict the %s: %w", target.Name, excerptError{err})
}

// statusOf returns the zero Status if no reply came.
func statusOf(err error) metav1.Status {
	if reply, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return reply.Status()
	}
	return metav1.Status{}
}

// isAboutBudget cannot go by the code: a busy API server also answers 429, and a pod with two budgets gets a 500.
func isAboutBudget(status metav1.Status) bool {
	if strings.Contains(status.Message, "more than one PodDisruptionBudget") {
		return true
	}
	if status.Details == nil {
		return false
	}
	for _, cause := range status.Details.Causes {
		if cause.Type == policyv1.DisruptionBudgetCause {
			return true
		}
	}
	isRejection := status.Code == http.StatusForbidden || status.Code == http.StatusConflict
	return isRejection && strings.HasPrefix(status.Details.Kind, "poddisruptionbudget")
}

// explanation prefers the cause, which names the budget.
func explanation(status metav1.Status) string {
	text := status.Message
	if status.Details != nil && len(status.Details.Causes) > 0 {
		text = status.Details.Causes[0].Message
	}
	return strings.TrimSuffix(excerpt(text), ".")
}
