package bigtable

import (
	"context"
	"slices"

	"cloud.google.com/go/bigtable/admin/apiv2/adminpb"
	"cloud.google.com/go/longrunning/autogen/longrunningpb"

	"github.com/tartandb/tartan/model"
)

// clusterID names the one cluster that serves every instance.
const clusterID = "tartan"

// instanceService answers set-up code. An instance is only a namespace, so nothing about one is stored.
type instanceService struct {
	adminpb.UnimplementedBigtableInstanceAdminServer
	store model.Store
}

func instanceMessage(i instance) *adminpb.Instance {
	return &adminpb.Instance{Name: i.String(), DisplayName: i.id, State: adminpb.Instance_READY, Type: adminpb.Instance_PRODUCTION}
}

func (s *instanceService) CreateInstance(_ context.Context, request *adminpb.CreateInstanceRequest) (*longrunningpb.Operation, error) {
	created, err := parseInstance(request.Parent + "/instances/" + request.InstanceId)
	if err != nil {
		return nil, err
	}
	return instanceCreated(created)
}

func (s *instanceService) GetInstance(_ context.Context, request *adminpb.GetInstanceRequest) (*adminpb.Instance, error) {
	found, err := parseInstance(request.Name)
	return instanceMessage(found), err
}

func (s *instanceService) ListInstances(ctx context.Context, request *adminpb.ListInstancesRequest) (*adminpb.ListInstancesResponse, error) {
	project, err := parseProject(request.Parent)
	if err != nil {
		return nil, err
	}
	instances, err := s.withTables(ctx, project)
	response := &adminpb.ListInstancesResponse{}
	for _, found := range instances {
		response.Instances = append(response.Instances, instanceMessage(found))
	}
	return response, err
}

// withTables returns the instances of a project that hold a table.
func (s *instanceService) withTables(ctx context.Context, project string) ([]instance, error) {
	tables, err := s.store.ListTables(ctx)
	var instances []instance
	for i := range tables {
		if parent, _, reachable := locateTable(tables[i].Name); reachable && parent.project == project && !slices.Contains(instances, parent) {
			instances = append(instances, parent)
		}
	}
	return instances, statusError(err)
}

func (s *instanceService) ListClusters(ctx context.Context, request *adminpb.ListClustersRequest) (*adminpb.ListClustersResponse, error) {
	parent, err := parseInstance(request.Parent)
	if err != nil {
		return nil, err
	}
	instances := []instance{parent}
	if parent.id == "-" {
		if instances, err = s.withTables(ctx, parent.project); err != nil {
			return nil, err
		}
	}
	clusters, err := s.clusters(ctx, instances...)
	return &adminpb.ListClustersResponse{Clusters: clusters}, err
}

func (s *instanceService) GetCluster(ctx context.Context, request *adminpb.GetClusterRequest) (*adminpb.Cluster, error) {
	parent, rest := cutInstance(request.Name)
	if rest != "/clusters/"+clusterID {
		return nil, statusError(model.ErrNotFound.Errorf("cluster %s does not exist; each instance has just one, named %q",
			model.Quote(request.Name), clusterID))
	}
	clusters, err := s.clusters(ctx, parent)
	if err != nil {
		return nil, err
	}
	return clusters[0], nil
}

// clusters describes the cluster as each instance sees it.
func (s *instanceService) clusters(ctx context.Context, instances ...instance) ([]*adminpb.Cluster, error) {
	nodes, err := s.store.Nodes(ctx)
	if err != nil {
		return nil, statusError(err)
	}
	var serving int32
	for _, node := range nodes {
		if node.State != model.NodeDead {
			serving++
		}
	}
	var clusters []*adminpb.Cluster
	for _, parent := range instances {
		clusters = append(clusters, &adminpb.Cluster{
			Name:       parent.String() + "/clusters/" + clusterID,
			Location:   "projects/" + parent.project + "/locations/local",
			State:      adminpb.Cluster_READY,
			ServeNodes: serving,
		})
	}
	return clusters, nil
}
