package eviction

import (
	"encoding/json"
	"net/http"

	"github.com/go-kit/log/level"
	admissionv1 "k8s.io/api/admission/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pinot-guard/pinot-guard/internal/untrusted"
	"github.com/pinot-guard/pinot-guard/remediator/internal/restart"
)

const maxReviewBytes = 1 << 20

// ServeHTTP takes an AdmissionReview. Whoever evicts takes 429 as a disruption budget's, and tries again.
func (w *Webhook) ServeHTTP(reply http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	var object policyv1.Eviction
	err := json.NewDecoder(http.MaxBytesReader(reply, r.Body, maxReviewBytes)).Decode(&review)
	if err != nil || review.Request == nil || json.Unmarshal(review.Request.Object.Raw, &object) != nil {
		http.Error(reply, "the body is not the AdmissionReview of an eviction", http.StatusBadRequest)
		return
	}
	e := evictionOf(review.Request, object)
	held := untrusted.PublicLine(w.Judge(e))
	response := &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: held == ""}
	if held != "" {
		response.Result = &metav1.Status{Code: http.StatusTooManyRequests, Reason: metav1.StatusReasonTooManyRequests, Message: held}
	}
	level.Info(w.env.Logger).Log("msg", "Was asked about an eviction", "pod", e.Pod, "by", review.Request.UserInfo.Username, "allowed", response.Allowed, "why", held)
	reply.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(reply).Encode(admissionv1.AdmissionReview{TypeMeta: review.TypeMeta, Response: response}) // it fails only if the client has gone
}

func evictionOf(request *admissionv1.AdmissionRequest, object policyv1.Eviction) Eviction {
	_, isOurs := object.Annotations[restart.OwnEviction]
	// kubectl drain --dry-run=server says so only in the object.
	dryRun := (request.DryRun != nil && *request.DryRun) || (object.DeleteOptions != nil && len(object.DeleteOptions.DryRun) > 0)
	return Eviction{Namespace: request.Namespace, Pod: request.Name, IsOurs: isOurs, DryRun: dryRun}
}
