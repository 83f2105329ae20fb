# A cluster of three nodes. It needs an image built from the Dockerfile, and the secrets tartan and tartan-tls.
# docs/deployment.md has the steps.
apiVersion: v1
kind: Service
metadata:
  name: tartan-nodes
spec:
  clusterIP: None
  publishNotReadyAddresses: true # no node is ready until they have found each other
  selector: {app.kubernetes.io/name: tartan}
  ports:
    - {name: gossip, port: 7946}
    - {name: gossip-udp, port: 7946, protocol: UDP}
---
apiVersion: v1
kind: Service
metadata:
  name: tartan
spec:
  selector: {app.kubernetes.io/name: tartan}
  ports:
    - {name: http, port: 8480}
    - {name: grpc, port: 8086}
    - {name: postgres, port: 5433}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tartan
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: tartan}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: tartan
spec:
  serviceName: tartan-nodes
  replicas: 3
  podManagementPolicy: Parallel # the first node cannot become ready alone
  minReadySeconds: 30 # so that a node has caught up before an update stops the next
  selector:
    matchLabels: {app.kubernetes.io/name: tartan}
  template:
    metadata:
      labels: {app.kubernetes.io/name: tartan}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # they would add variables that start with TARTAN_
      terminationGracePeriodSeconds: 120
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {app.kubernetes.io/name: tartan}
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: tartan}
      containers:
        - name: tartan
          image: tartan:latest # the name under which you pushed it
          args:
            - serve
            - --data=/data/tartan
            - --memory=3GiB
            - --http=:8480
            - --grpc=:8086
            - --postgres=:5433
            - --gossip=:7946
            - --advertise=$(POD).tartan-nodes.$(NAMESPACE).svc:7946
            - --bootstrap-expect=3
            - --join=tartan-0.tartan-nodes:7946,tartan-1.tartan-nodes:7946,tartan-2.tartan-nodes:7946
            - --secret-file=/etc/tartan/secret
            - --tokens-file=/etc/tartan/tokens
            - --tls-cert=/etc/tartan-tls/tls.crt
            - --tls-key=/etc/tartan-tls/tls.key
            - --log-format=json
          env:
            - name: POD
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            - name: TARTAN_ZONE # empty unless your Kubernetes copies this label from a machine to its pods
              valueFrom: {fieldRef: {fieldPath: "metadata.labels['topology.kubernetes.io/zone']"}}
          ports:
            - {name: http, containerPort: 8480}
            - {name: grpc, containerPort: 8086}
            - {name: postgres, containerPort: 5433}
            - {name: gossip, containerPort: 7946}
            - {name: gossip-udp, containerPort: 7946, protocol: UDP}
          # A node answers nothing while it replays its log or waits for its peers.
          startupProbe:
            httpGet: {path: /healthz, port: http, scheme: HTTPS}
            periodSeconds: 5
            failureThreshold: 360
          # Not /readyz, which fails on every node when the majority is lost. Restarting them would not help.
          livenessProbe:
            httpGet: {path: /healthz, port: http, scheme: HTTPS}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 2
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: secrets, mountPath: /etc/tartan, readOnly: true}
            - {name: tls, mountPath: /etc/tartan-tls, readOnly: true}
      volumes:
        - name: secrets
          secret: {secretName: tartan, defaultMode: 0440}
        - name: tls
          secret: {secretName: tartan-tls, defaultMode: 0440}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 100Gi}
