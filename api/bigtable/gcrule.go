package bigtable

import (
	"math"
	"time"

	"cloud.google.com/go/bigtable/admin/apiv2/adminpb"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/tartandb/tartan/model"
)

const maxRuleBytes = 500

func ruleOf(rule *adminpb.GcRule) (result model.Rule, err error) {
	if size := proto.Size(rule); size > maxRuleBytes {
		return result, invalid("gc_rule of %d bytes is over the limit of %d", size, maxRuleBytes)
	}
	switch r := rule.GetRule().(type) {
	case *adminpb.GcRule_MaxNumVersions:
		if result.MaxVersions = int(r.MaxNumVersions); result.MaxVersions < 1 {
			err = invalid("max_num_versions is %d; it must be at least 1", result.MaxVersions)
		}
	case *adminpb.GcRule_MaxAge:
		if result.TTL = r.MaxAge.AsDuration().Truncate(time.Microsecond); result.TTL < time.Millisecond {
			err = invalid("max_age is %s; it must be at least 1ms", result.TTL)
		}
	case *adminpb.GcRule_Union_:
		result.AnyOf, err = rulesOf(r.Union.GetRules())
	case *adminpb.GcRule_Intersection_:
		result.AllOf, err = rulesOf(r.Intersection.GetRules())
	}
	return result, err
}

func rulesOf(rules []*adminpb.GcRule) ([]model.Rule, error) {
	var results []model.Rule
	for _, rule := range rules {
		result, err := ruleOf(rule)
		if err != nil {
			return nil, err
		}
		results = append(results, result)
	}
	return results, nil
}

// ruleMessage writes a rule with several parts set, as other interfaces make them, as their union.
func ruleMessage(rule model.Rule) *adminpb.GcRule {
	var parts []*adminpb.GcRule
	if rule.MaxVersions > 0 {
		versions := int32(min(rule.MaxVersions, math.MaxInt32))
		parts = append(parts, &adminpb.GcRule{Rule: &adminpb.GcRule_MaxNumVersions{MaxNumVersions: versions}})
	}
	if rule.TTL > 0 {
		parts = append(parts, &adminpb.GcRule{Rule: &adminpb.GcRule_MaxAge{MaxAge: durationpb.New(rule.TTL)}})
	}
	if len(rule.AllOf) > 0 {
		all := &adminpb.GcRule_Intersection{Rules: ruleMessages(rule.AllOf)}
		parts = append(parts, &adminpb.GcRule{Rule: &adminpb.GcRule_Intersection_{Intersection: all}})
	}
	switch {
	case len(rule.AnyOf) > 0 || len(parts) > 1:
		union := &adminpb.GcRule_Union{Rules: append(parts, ruleMessages(rule.AnyOf)...)}
		return &adminpb.GcRule{Rule: &adminpb.GcRule_Union_{Union: union}}
	case len(parts) == 1:
		return parts[0]
	}
	return &adminpb.GcRule{}
}

func ruleMessages(rules []model.Rule) []*adminpb.GcRule {
	var messages []*adminpb.GcRule
	for _, rule := range rules {
		messages = append(messages, ruleMessage(rule))
	}
	return messages
}
