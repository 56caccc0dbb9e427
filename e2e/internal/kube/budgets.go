package kube

import (
	"context"
	"fmt"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// A Budget describes a PodDisruptionBudget.
type Budget struct {
	Namespace, Name string
	// Labels select its pods.
	Labels       map[string]string
	MinAvailable int32
	// Healthy is how many of its pods are Ready. Nothing counts them, then or later.
	Healthy int32
}

// CreateBudget makes a PodDisruptionBudget with the status that the disruption controller would give it.
func (s *Server) CreateBudget(ctx context.Context, b Budget) error {
	budget := &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Name: b.Name},
		Spec: policyv1.PodDisruptionBudgetSpec{
			Selector:     &metav1.LabelSelector{MatchLabels: b.Labels},
			MinAvailable: new(intstr.FromInt32(b.MinAvailable)),
		},
	}
	if err := s.policy.Post().Namespace(b.Namespace).Resource("poddisruptionbudgets").Body(budget).Do(ctx).Into(budget); err != nil {
		return fmt.Errorf("create the disruption budget %s/%s: %w", b.Namespace, b.Name, err)
	}
	budget.Status = policyv1.PodDisruptionBudgetStatus{
		ObservedGeneration: budget.Generation,
		ExpectedPods:       b.Healthy,
		CurrentHealthy:     b.Healthy,
		DesiredHealthy:     b.MinAvailable,
		DisruptionsAllowed: max(0, b.Healthy-b.MinAvailable),
	}
	err := s.policy.Put().Namespace(b.Namespace).Resource("poddisruptionbudgets").Name(b.Name).SubResource("status").Body(budget).Do(ctx).Error()
	if err != nil {
		return fmt.Errorf("set the status of the disruption budget %s/%s: %w", b.Namespace, b.Name, err)
	}
	return nil
}

// RemoveBudget deletes a PodDisruptionBudget.
func (s *Server) RemoveBudget(ctx context.Context, namespace, name string) error {
	if err := s.policy.Delete().Namespace(namespace).Resource("poddisruptionbudgets").Name(name).Do(ctx).Error(); err != nil {
		return fmt.Errorf("remove the disruption budget %s/%s: %w", namespace, name, err)
	}
	return nil
}
