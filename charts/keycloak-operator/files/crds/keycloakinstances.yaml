# Generated from src/api.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: keycloakinstances.k8s.bnerd.com
spec:
  group: k8s.bnerd.com
  names:
    categories:
    - keycloak
    kind: KeycloakInstance
    plural: keycloakinstances
    shortNames:
    - kci
    singular: keycloakinstance
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.host
      name: Host
      type: string
    - jsonPath: .status.servingVersion
      name: Version
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="State")].reason
      name: State
      priority: 1
      type: string
    - jsonPath: .status.readyReplicas
      name: Ready
      priority: 1
      type: integer
    - jsonPath: .status.targetVersion
      name: Target
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A Keycloak server.
        properties:
          spec:
            description: The server to run.
            properties:
              admin:
                description: An administrator of your own, in place of a generated one.
                nullable: true
                properties:
                  credentialsSecretRef:
                    description: "An admin of the master realm: made on an empty database, or already in it. This Secret is only read."
                    properties:
                      name:
                        description: The Secret's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                        type: string
                      passwordKey:
                        description: "The key of the password. Default: `password`."
                        nullable: true
                        type: string
                      usernameKey:
                        description: "The key of the user name. Default: `username`."
                        nullable: true
                        type: string
                    required:
                    - name
                    type: object
                  username:
                    description: The user name, where the Secret has only the password.
                    maxLength: 255
                    minLength: 1
                    nullable: true
                    type: string
                required:
                - credentialsSecretRef
                type: object
              adminHostname:
                description: "The address of the admin console and of the master realm's login: a host, which means `https://`, or a URL."
                maxLength: 512
                nullable: true
                type: string
                x-kubernetes-validations:
                - message: write a host such as auth.example.com, or a URL such as https://example.com/auth
                  rule: >-
                    self.matches('^(?i)(https?://)?([a-z0-9]([-a-z0-9._]*[a-z0-9])?|\\[[0-9a-f:]+\\])(:[0-9]{1,5})?(/[^?#\\s]*)?$')
              adminHttpRoute:
                description: A Gateway API route for `adminHostname`.
                nullable: true
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations for the HTTPRoute.
                    type: object
                  hideAdmin:
                    description: "Keep the admin console, its API and the master realm off the public host. Default: true."
                    nullable: true
                    type: boolean
                  parentRefs:
                    description: The Gateways to attach to.
                    items:
                      properties:
                        name:
                          description: The Gateway's name.
                          type: string
                        namespace:
                          description: "Default: the instance's."
                          nullable: true
                          type: string
                        sectionName:
                          description: "One of its listeners. Default: all."
                          nullable: true
                          type: string
                      required:
                      - name
                      type: object
                    maxItems: 32
                    minItems: 1
                    type: array
                  requestTimeout:
                    description: "How long the Gateway waits for an answer. `0s` leaves that to the Gateway. Default: 5m more than `upgrade.holdTimeout`."
                    maxLength: 32
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: write a time such as 90s, 30m, 1h30m or 90d
                      rule: self.matches('^([0-9]{1,7}[dhms]){1,4}$')
                required:
                - parentRefs
                type: object
              adminIngress:
                description: An Ingress for `adminHostname`, such as one of an internal class.
                nullable: true
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations for the Ingress.
                    type: object
                  className:
                    description: "Default: the cluster's default class."
                    nullable: true
                    type: string
                  hideAdmin:
                    description: "Keep the admin console, its API and the master realm off the public host. Default: true."
                    nullable: true
                    type: boolean
                  tlsSecretRef:
                    description: The certificate with which the ingress controller ends TLS.
                    nullable: true
                    properties:
                      name:
                        description: The object's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    type: object
                type: object
              affinity:
                description: The pods' affinity.
                nullable: true
                properties:
                  nodeAffinity:
                    description: Describes node affinity scheduling rules for the pod.
                    properties:
                      preferredDuringSchedulingIgnoredDuringExecution:
                        description: >-
                          The scheduler will prefer to schedule pods to nodes that satisfy the affinity
                          expressions specified by this field, but it may choose a node that violates one or
                          more of the expressions. The node that is most preferred is the one with the
                          greatest sum of weights, i.e. for each node that meets all of the scheduling
                          requirements (resource request, requiredDuringScheduling affinity expressions, etc.),
                          compute a sum by iterating through the elements of this field and adding "weight"
                          to the sum if the node matches the corresponding matchExpressions; the node(s)
                          with the highest sum are the most preferred.
                        items:
                          description: >-
                            An empty preferred scheduling term matches all objects with implicit weight 0
                            (i.e. it's a no-op). A null preferred scheduling term matches no objects (i.e. is
                            also a no-op).
                          properties:
                            preference:
                              description: A node selector term, associated with the corresponding weight.
                              properties:
                                matchExpressions:
                                  description: A list of node selector requirements by node's labels.
                                  items:
                                    description: >-
                                      A node selector requirement is a selector that contains values, a key, and an
                                      operator that relates the key and values.
                                    properties:
                                      key:
                                        description: The label key that the selector applies to.
                                        type: string
                                      operator:
                                        description: >-
                                          Represents a key's relationship to a set of values. Valid operators are In,
                                          NotIn, Exists, DoesNotExist. Gt, and Lt.
                                        type: string
                                      values:
                                        description: >-
                                          An array of string values. If the operator is In or NotIn, the values array
                                          must be non-empty. If the operator is Exists or DoesNotExist, the values array must
                                          be empty. If the operator is Gt or Lt, the values array must have a single
                                          element, which will be interpreted as an integer. This array is replaced during a
                                          strategic merge patch.
                                        items:
                                          type: string
                                        type: array
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                matchFields:
                                  description: A list of node selector requirements by node's fields.
                                  items:
                                    description: >-
                                      A node selector requirement is a selector that contains values, a key, and an
                                      operator that relates the key and values.
                                    properties:
                                      key:
                                        description: The label key that the selector applies to.
                                        type: string
                                      operator:
                                        description: >-
                                          Represents a key's relationship to a set of values. Valid operators are In,
                                          NotIn, Exists, DoesNotExist. Gt, and Lt.
                                        type: string
                                      values:
                                        description: >-
                                          An array of string values. If the operator is In or NotIn, the values array
                                          must be non-empty. If the operator is Exists or DoesNotExist, the values array must
                                          be empty. If the operator is Gt or Lt, the values array must have a single
                                          element, which will be interpreted as an integer. This array is replaced during a
                                          strategic merge patch.
                                        items:
                                          type: string
                                        type: array
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                              type: object
                            weight:
                              description: >-
                                Weight associated with matching the corresponding nodeSelectorTerm, in the
                                range 1-100.
                              format: int32
                              type: integer
                          required:
                          - preference
                          - weight
                          type: object
                        type: array
                      requiredDuringSchedulingIgnoredDuringExecution:
                        description: >-
                          If the affinity requirements specified by this field are not met at scheduling
                          time, the pod will not be scheduled onto the node. If the affinity requirements
                          specified by this field cease to be met at some point during pod execution (e.g.
                          due to an update), the system may or may not try to eventually evict the pod from
                          its node.
                        properties:
                          nodeSelectorTerms:
                            description: Required. A list of node selector terms. The terms are ORed.
                            items:
                              description: >-
                                A null or empty node selector term matches no objects. The requirements of them
                                are ANDed. The TopologySelectorTerm type implements a subset of the
                                NodeSelectorTerm.
                              properties:
                                matchExpressions:
                                  description: A list of node selector requirements by node's labels.
                                  items:
                                    description: >-
                                      A node selector requirement is a selector that contains values, a key, and an
                                      operator that relates the key and values.
                                    properties:
                                      key:
                                        description: The label key that the selector applies to.
                                        type: string
                                      operator:
                                        description: >-
                                          Represents a key's relationship to a set of values. Valid operators are In,
                                          NotIn, Exists, DoesNotExist. Gt, and Lt.
                                        type: string
                                      values:
                                        description: >-
                                          An array of string values. If the operator is In or NotIn, the values array
                                          must be non-empty. If the operator is Exists or DoesNotExist, the values array must
                                          be empty. If the operator is Gt or Lt, the values array must have a single
                                          element, which will be interpreted as an integer. This array is replaced during a
                                          strategic merge patch.
                                        items:
                                          type: string
                                        type: array
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                matchFields:
                                  description: A list of node selector requirements by node's fields.
                                  items:
                                    description: >-
                                      A node selector requirement is a selector that contains values, a key, and an
                                      operator that relates the key and values.
                                    properties:
                                      key:
                                        description: The label key that the selector applies to.
                                        type: string
                                      operator:
                                        description: >-
                                          Represents a key's relationship to a set of values. Valid operators are In,
                                          NotIn, Exists, DoesNotExist. Gt, and Lt.
                                        type: string
                                      values:
                                        description: >-
                                          An array of string values. If the operator is In or NotIn, the values array
                                          must be non-empty. If the operator is Exists or DoesNotExist, the values array must
                                          be empty. If the operator is Gt or Lt, the values array must have a single
                                          element, which will be interpreted as an integer. This array is replaced during a
                                          strategic merge patch.
                                        items:
                                          type: string
                                        type: array
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                              type: object
                            type: array
                        required:
                        - nodeSelectorTerms
                        type: object
                    type: object
                  podAffinity:
                    description: >-
                      Describes pod affinity scheduling rules (e.g. co-locate this pod in the same
                      node, zone, etc. as some other pod(s)).
                    properties:
                      preferredDuringSchedulingIgnoredDuringExecution:
                        description: >-
                          The scheduler will prefer to schedule pods to nodes that satisfy the affinity
                          expressions specified by this field, but it may choose a node that violates one or
                          more of the expressions. The node that is most preferred is the one with the
                          greatest sum of weights, i.e. for each node that meets all of the scheduling
                          requirements (resource request, requiredDuringScheduling affinity expressions, etc.),
                          compute a sum by iterating through the elements of this field and adding "weight"
                          to the sum if the node has pods which matches the corresponding podAffinityTerm;
                          the node(s) with the highest sum are the most preferred.
                        items:
                          description: >-
                            The weights of all of the matched WeightedPodAffinityTerm fields are added
                            per-node to find the most preferred node(s)
                          properties:
                            podAffinityTerm:
                              description: Required. A pod affinity term, associated with the corresponding weight.
                              properties:
                                labelSelector:
                                  description: >-
                                    A label query over a set of resources, in this case pods. If it's null, this
                                    PodAffinityTerm matches with no Pods.
                                  properties:
                                    matchExpressions:
                                      description: >-
                                        matchExpressions is a list of label selector requirements. The requirements are
                                        ANDed.
                                      items:
                                        description: >-
                                          A label selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: key is the label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: >-
                                              operator represents a key's relationship to a set of values. Valid operators
                                              are In, NotIn, Exists and DoesNotExist.
                                            type: string
                                          values:
                                            description: >-
                                              values is an array of string values. If the operator is In or NotIn, the values
                                              array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                              array must be empty. This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: >-
                                        matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                        matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                        "key", the operator is "In", and the values array contains only "value". The
                                        requirements are ANDed.
                                      type: object
                                  type: object
                                matchLabelKeys:
                                  description: >-
                                    MatchLabelKeys is a set of pod label keys to select which pods will be taken
                                    into consideration. The keys are used to lookup values from the incoming pod
                                    labels, those key-value labels are merged with `labelSelector` as `key in (value)` to
                                    select the group of existing pods which pods will be taken into consideration for
                                    the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming pod
                                    labels will be ignored. The default value is empty. The same key is forbidden to
                                    exist in both matchLabelKeys and labelSelector. Also, matchLabelKeys cannot be
                                    set when labelSelector isn't set.
                                  items:
                                    type: string
                                  type: array
                                mismatchLabelKeys:
                                  description: >-
                                    MismatchLabelKeys is a set of pod label keys to select which pods will be taken
                                    into consideration. The keys are used to lookup values from the incoming pod
                                    labels, those key-value labels are merged with `labelSelector` as `key notin
                                    (value)` to select the group of existing pods which pods will be taken into
                                    consideration for the incoming pod's pod (anti) affinity. Keys that don't exist in the
                                    incoming pod labels will be ignored. The default value is empty. The same key is
                                    forbidden to exist in both mismatchLabelKeys and labelSelector. Also, mismatchLabelKeys
                                    cannot be set when labelSelector isn't set.
                                  items:
                                    type: string
                                  type: array
                                namespaceSelector:
                                  description: >-
                                    A label query over the set of namespaces that the term applies to. The term is
                                    applied to the union of the namespaces selected by this field and the ones listed
                                    in the namespaces field. null selector and null or empty namespaces list means
                                    "this pod's namespace". An empty selector ({}) matches all namespaces.
                                  properties:
                                    matchExpressions:
                                      description: >-
                                        matchExpressions is a list of label selector requirements. The requirements are
                                        ANDed.
                                      items:
                                        description: >-
                                          A label selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: key is the label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: >-
                                              operator represents a key's relationship to a set of values. Valid operators
                                              are In, NotIn, Exists and DoesNotExist.
                                            type: string
                                          values:
                                            description: >-
                                              values is an array of string values. If the operator is In or NotIn, the values
                                              array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                              array must be empty. This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: >-
                                        matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                        matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                        "key", the operator is "In", and the values array contains only "value". The
                                        requirements are ANDed.
                                      type: object
                                  type: object
                                namespaces:
                                  description: >-
                                    namespaces specifies a static list of namespace names that the term applies to.
                                    The term is applied to the union of the namespaces listed in this field and the
                                    ones selected by namespaceSelector. null or empty namespaces list and null
                                    namespaceSelector means "this pod's namespace".
                                  items:
                                    type: string
                                  type: array
                                topologyKey:
                                  description: >-
                                    This pod should be co-located (affinity) or not co-located (anti-affinity) with
                                    the pods matching the labelSelector in the specified namespaces, where
                                    co-located is defined as running on a node whose value of the label with key topologyKey
                                    matches that of any node on which any of the selected pods is running. Empty
                                    topologyKey is not allowed.
                                  type: string
                              required:
                              - topologyKey
                              type: object
                            weight:
                              description: >-
                                weight associated with matching the corresponding podAffinityTerm, in the range
                                1-100.
                              format: int32
                              type: integer
                          required:
                          - podAffinityTerm
                          - weight
                          type: object
                        type: array
                      requiredDuringSchedulingIgnoredDuringExecution:
                        description: >-
                          If the affinity requirements specified by this field are not met at scheduling
                          time, the pod will not be scheduled onto the node. If the affinity requirements
                          specified by this field cease to be met at some point during pod execution (e.g.
                          due to a pod label update), the system may or may not try to eventually evict the
                          pod from its node. When there are multiple elements, the lists of nodes
                          corresponding to each podAffinityTerm are intersected, i.e. all terms must be satisfied.
                        items:
                          description: >-
                            Defines a set of pods (namely those matching the labelSelector relative to the
                            given namespace(s)) that this pod should be co-located (affinity) or not
                            co-located (anti-affinity) with, where co-located is defined as running on a node whose
                            value of the label with key <topologyKey> matches that of any node on which a pod
                            of the set of pods is running
                          properties:
                            labelSelector:
                              description: >-
                                A label query over a set of resources, in this case pods. If it's null, this
                                PodAffinityTerm matches with no Pods.
                              properties:
                                matchExpressions:
                                  description: >-
                                    matchExpressions is a list of label selector requirements. The requirements are
                                    ANDed.
                                  items:
                                    description: >-
                                      A label selector requirement is a selector that contains values, a key, and an
                                      operator that relates the key and values.
                                    properties:
                                      key:
                                        description: key is the label key that the selector applies to.
                                        type: string
                                      operator:
                                        description: >-
                                          operator represents a key's relationship to a set of values. Valid operators
                                          are In, NotIn, Exists and DoesNotExist.
                                        type: string
                                      values:
                                        description: >-
                                          values is an array of string values. If the operator is In or NotIn, the values
                                          array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                          array must be empty. This array is replaced during a strategic merge patch.
                                        items:
                                          type: string
                                        type: array
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    type: string
                                  description: >-
                                    matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                    matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                    "key", the operator is "In", and the values array contains only "value". The
                                    requirements are ANDed.
                                  type: object
                              type: object
                            matchLabelKeys:
                              description: >-
                                MatchLabelKeys is a set of pod label keys to select which pods will be taken
                                into consideration. The keys are used to lookup values from the incoming pod
                                labels, those key-value labels are merged with `labelSelector` as `key in (value)` to
                                select the group of existing pods which pods will be taken into consideration for
                                the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming pod
                                labels will be ignored. The default value is empty. The same key is forbidden to
                                exist in both matchLabelKeys and labelSelector. Also, matchLabelKeys cannot be
                                set when labelSelector isn't set.
                              items:
                                type: string
                              type: array
                            mismatchLabelKeys:
                              description: >-
                                MismatchLabelKeys is a set of pod label keys to select which pods will be taken
                                into consideration. The keys are used to lookup values from the incoming pod
                                labels, those key-value labels are merged with `labelSelector` as `key notin
                                (value)` to select the group of existing pods which pods will be taken into
                                consideration for the incoming pod's pod (anti) affinity. Keys that don't exist in the
                                incoming pod labels will be ignored. The default value is empty. The same key is
                                forbidden to exist in both mismatchLabelKeys and labelSelector. Also, mismatchLabelKeys
                                cannot be set when labelSelector isn't set.
                              items:
                                type: string
                              type: array
                            namespaceSelector:
                              description: >-
                                A label query over the set of namespaces that the term applies to. The term is
                                applied to the union of the namespaces selected by this field and the ones listed
                                in the namespaces field. null selector and null or empty namespaces list means
                                "this pod's namespace". An empty selector ({}) matches all namespaces.
                              properties:
                                matchExpressions:
                                  description: >-
                                    matchExpressions is a list of label selector requirements. The requirements are
                                    ANDed.
                                  items:
                                    description: >-
                                      A label selector requirement is a selector that contains values, a key, and an
                                      operator that relates the key and values.
                                    properties:
                                      key:
                                        description: key is the label key that the selector applies to.
                                        type: string
                                      operator:
                                        description: >-
                                          operator represents a key's relationship to a set of values. Valid operators
                                          are In, NotIn, Exists and DoesNotExist.
                                        type: string
                                      values:
                                        description: >-
                                          values is an array of string values. If the operator is In or NotIn, the values
                                          array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                          array must be empty. This array is replaced during a strategic merge patch.
                                        items:
                                          type: string
                                        type: array
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    type: string
                                  description: >-
                                    matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                    matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                    "key", the operator is "In", and the values array contains only "value". The
                                    requirements are ANDed.
                                  type: object
                              type: object
                            namespaces:
                              description: >-
                                namespaces specifies a static list of namespace names that the term applies to.
                                The term is applied to the union of the namespaces listed in this field and the
                                ones selected by namespaceSelector. null or empty namespaces list and null
                                namespaceSelector means "this pod's namespace".
                              items:
                                type: string
                              type: array
                            topologyKey:
                              description: >-
                                This pod should be co-located (affinity) or not co-located (anti-affinity) with
                                the pods matching the labelSelector in the specified namespaces, where
                                co-located is defined as running on a node whose value of the label with key topologyKey
                                matches that of any node on which any of the selected pods is running. Empty
                                topologyKey is not allowed.
                              type: string
                          required:
                          - topologyKey
                          type: object
                        type: array
                    type: object
                  podAntiAffinity:
                    description: >-
                      Describes pod anti-affinity scheduling rules (e.g. avoid putting this pod in
                      the same node, zone, etc. as some other pod(s)).
                    properties:
                      preferredDuringSchedulingIgnoredDuringExecution:
                        description: >-
                          The scheduler will prefer to schedule pods to nodes that satisfy the
                          anti-affinity expressions specified by this field, but it may choose a node that violates
                          one or more of the expressions. The node that is most preferred is the one with
                          the greatest sum of weights, i.e. for each node that meets all of the scheduling
                          requirements (resource request, requiredDuringScheduling anti-affinity expressions,
                          etc.), compute a sum by iterating through the elements of this field and
                          subtracting "weight" from the sum if the node has pods which matches the corresponding
                          podAffinityTerm; the node(s) with the highest sum are the most preferred.
                        items:
                          description: >-
                            The weights of all of the matched WeightedPodAffinityTerm fields are added
                            per-node to find the most preferred node(s)
                          properties:
                            podAffinityTerm:
                              description: Required. A pod affinity term, associated with the corresponding weight.
                              properties:
                                labelSelector:
                                  description: >-
                                    A label query over a set of resources, in this case pods. If it's null, this
                                    PodAffinityTerm matches with no Pods.
                                  properties:
                                    matchExpressions:
                                      description: >-
                                        matchExpressions is a list of label selector requirements. The requirements are
                                        ANDed.
                                      items:
                                        description: >-
                                          A label selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: key is the label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: >-
                                              operator represents a key's relationship to a set of values. Valid operators
                                              are In, NotIn, Exists and DoesNotExist.
                                            type: string
                                          values:
                                            description: >-
                                              values is an array of string values. If the operator is In or NotIn, the values
                                              array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                              array must be empty. This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: >-
                                        matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                        matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                        "key", the operator is "In", and the values array contains only "value". The
                                        requirements are ANDed.
                                      type: object
                                  type: object
                                matchLabelKeys:
                                  description: >-
                                    MatchLabelKeys is a set of pod label keys to select which pods will be taken
                                    into consideration. The keys are used to lookup values from the incoming pod
                                    labels, those key-value labels are merged with `labelSelector` as `key in (value)` to
                                    select the group of existing pods which pods will be taken into consideration for
                                    the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming pod
                                    labels will be ignored. The default value is empty. The same key is forbidden to
                                    exist in both matchLabelKeys and labelSelector. Also, matchLabelKeys cannot be
                                    set when labelSelector isn't set.
                                  items:
                                    type: string
                                  type: array
                                mismatchLabelKeys:
                                  description: >-
                                    MismatchLabelKeys is a set of pod label keys to select which pods will be taken
                                    into consideration. The keys are used to lookup values from the incoming pod
                                    labels, those key-value labels are merged with `labelSelector` as `key notin
                                    (value)` to select the group of existing pods which pods will be taken into
                                    consideration for the incoming pod's pod (anti) affinity. Keys that don't exist in the
                                    incoming pod labels will be ignored. The default value is empty. The same key is
                                    forbidden to exist in both mismatchLabelKeys and labelSelector. Also, mismatchLabelKeys
                                    cannot be set when labelSelector isn't set.
                                  items:
                                    type: string
                                  type: array
                                namespaceSelector:
                                  description: >-
                                    A label query over the set of namespaces that the term applies to. The term is
                                    applied to the union of the namespaces selected by this field and the ones listed
                                    in the namespaces field. null selector and null or empty namespaces list means
                                    "this pod's namespace". An empty selector ({}) matches all namespaces.
                                  properties:
                                    matchExpressions:
                                      description: >-
                                        matchExpressions is a list of label selector requirements. The requirements are
                                        ANDed.
                                      items:
                                        description: >-
                                          A label selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: key is the label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: >-
                                              operator represents a key's relationship to a set of values. Valid operators
                                              are In, NotIn, Exists and DoesNotExist.
                                            type: string
                                          values:
                                            description: >-
                                              values is an array of string values. If the operator is In or NotIn, the values
                                              array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                              array must be empty. This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: >-
                                        matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                        matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                        "key", the operator is "In", and the values array contains only "value". The
                                        requirements are ANDed.
                                      type: object
                                  type: object
                                namespaces:
                                  description: >-
                                    namespaces specifies a static list of namespace names that the term applies to.
                                    The term is applied to the union of the namespaces listed in this field and the
                                    ones selected by namespaceSelector. null or empty namespaces list and null
                                    namespaceSelector means "this pod's namespace".
                                  items:
                                    type: string
                                  type: array
                                topologyKey:
                                  description: >-
                                    This pod should be co-located (affinity) or not co-located (anti-affinity) with
                                    the pods matching the labelSelector in the specified namespaces, where
                                    co-located is defined as running on a node whose value of the label with key topologyKey
                                    matches that of any node on which any of the selected pods is running. Empty
                                    topologyKey is not allowed.
                                  type: string
                              required:
                              - topologyKey
                              type: object
                            weight:
                              description: >-
                                weight associated with matching the corresponding podAffinityTerm, in the range
                                1-100.
                              format: int32
                              type: integer
                          required:
                          - podAffinityTerm
                          - weight
                          type: object
                        type: array
                      requiredDuringSchedulingIgnoredDuringExecution:
                        description: >-
                          If the anti-affinity requirements specified by this field are not met at
                          scheduling time, the pod will not be scheduled onto the node. If the anti-affinity
                          requirements specified by this field cease to be met at some point during pod
                          execution (e.g. due to a pod label update), the system may or may not try to eventually
                          evict the pod from its node. When there are multiple elements, the lists of nodes
                          corresponding to each podAffinityTerm are intersected, i.e. all terms must be
                          satisfied.
                        items:
                          description: >-
                            Defines a set of pods (namely those matching the labelSelector relative to the
                            given namespace(s)) that this pod should be co-located (affinity) or not
                            co-located (anti-affinity) with, where co-located is defined as running on a node whose
                            value of the label with key <topologyKey> matches that of any node on which a pod
                            of the set of pods is running
                          properties:
                            labelSelector:
                              description: >-
                                A label query over a set of resources, in this case pods. If it's null, this
                                PodAffinityTerm matches with no Pods.
                              properties:
                                matchExpressions:
                                  description: >-
                                    matchExpressions is a list of label selector requirements. The requirements are
                                    ANDed.
                                  items:
                                    description: >-
                                      A label selector requirement is a selector that contains values, a key, and an
                                      operator that relates the key and values.
                                    properties:
                                      key:
                                        description: key is the label key that the selector applies to.
                                        type: string
                                      operator:
                                        description: >-
                                          operator represents a key's relationship to a set of values. Valid operators
                                          are In, NotIn, Exists and DoesNotExist.
                                        type: string
                                      values:
                                        description: >-
                                          values is an array of string values. If the operator is In or NotIn, the values
                                          array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                          array must be empty. This array is replaced during a strategic merge patch.
                                        items:
                                          type: string
                                        type: array
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    type: string
                                  description: >-
                                    matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                    matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                    "key", the operator is "In", and the values array contains only "value". The
                                    requirements are ANDed.
                                  type: object
                              type: object
                            matchLabelKeys:
                              description: >-
                                MatchLabelKeys is a set of pod label keys to select which pods will be taken
                                into consideration. The keys are used to lookup values from the incoming pod
                                labels, those key-value labels are merged with `labelSelector` as `key in (value)` to
                                select the group of existing pods which pods will be taken into consideration for
                                the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming pod
                                labels will be ignored. The default value is empty. The same key is forbidden to
                                exist in both matchLabelKeys and labelSelector. Also, matchLabelKeys cannot be
                                set when labelSelector isn't set.
                              items:
                                type: string
                              type: array
                            mismatchLabelKeys:
                              description: >-
                                MismatchLabelKeys is a set of pod label keys to select which pods will be taken
                                into consideration. The keys are used to lookup values from the incoming pod
                                labels, those key-value labels are merged with `labelSelector` as `key notin
                                (value)` to select the group of existing pods which pods will be taken into
                                consideration for the incoming pod's pod (anti) affinity. Keys that don't exist in the
                                incoming pod labels will be ignored. The default value is empty. The same key is
                                forbidden to exist in both mismatchLabelKeys and labelSelector. Also, mismatchLabelKeys
                                cannot be set when labelSelector isn't set.
                              items:
                                type: string
                              type: array
                            namespaceSelector:
                              description: >-
                                A label query over the set of namespaces that the term applies to. The term is
                                applied to the union of the namespaces selected by this field and the ones listed
                                in the namespaces field. null selector and null or empty namespaces list means
                                "this pod's namespace". An empty selector ({}) matches all namespaces.
                              properties:
                                matchExpressions:
                                  description: >-
                                    matchExpressions is a list of label selector requirements. The requirements are
                                    ANDed.
                                  items:
                                    description: >-
                                      A label selector requirement is a selector that contains values, a key, and an
                                      operator that relates the key and values.
                                    properties:
                                      key:
                                        description: key is the label key that the selector applies to.
                                        type: string
                                      operator:
                                        description: >-
                                          operator represents a key's relationship to a set of values. Valid operators
                                          are In, NotIn, Exists and DoesNotExist.
                                        type: string
                                      values:
                                        description: >-
                                          values is an array of string values. If the operator is In or NotIn, the values
                                          array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                          array must be empty. This array is replaced during a strategic merge patch.
                                        items:
                                          type: string
                                        type: array
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    type: string
                                  description: >-
                                    matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                    matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                    "key", the operator is "In", and the values array contains only "value". The
                                    requirements are ANDed.
                                  type: object
                              type: object
                            namespaces:
                              description: >-
                                namespaces specifies a static list of namespace names that the term applies to.
                                The term is applied to the union of the namespaces listed in this field and the
                                ones selected by namespaceSelector. null or empty namespaces list and null
                                namespaceSelector means "this pod's namespace".
                              items:
                                type: string
                              type: array
                            topologyKey:
                              description: >-
                                This pod should be co-located (affinity) or not co-located (anti-affinity) with
                                the pods matching the labelSelector in the specified namespaces, where
                                co-located is defined as running on a node whose value of the label with key topologyKey
                                matches that of any node on which any of the selected pods is running. Empty
                                topologyKey is not allowed.
                              type: string
                          required:
                          - topologyKey
                          type: object
                        type: array
                    type: object
                type: object
              backup:
                description: >-
                  Back the database up by a schedule, on request and at each full stop. For
                  PostgreSQL and MariaDB.
                nullable: true
                properties:
                  claimName:
                    description: A PersistentVolumeClaim, in place of a bucket.
                    maxLength: 253
                    minLength: 1
                    nullable: true
                    type: string
                  encryption:
                    description: Encrypt each backup with age.
                    nullable: true
                    properties:
                      identitySecretRef:
                        description: The file that `age-keygen` wrote for one of them. A restore needs it.
                        nullable: true
                        properties:
                          key:
                            description: The key that holds the value.
                            maxLength: 253
                            minLength: 1
                            type: string
                          name:
                            description: The Secret's name.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                            type: string
                        required:
                        - key
                        - name
                        type: object
                      recipients:
                        description: The public keys that can read a backup, as `age-keygen` prints them.
                        items:
                          maxLength: 2048
                          type: string
                        maxItems: 16
                        minItems: 1
                        type: array
                        x-kubernetes-validations:
                        - message: write public keys as age-keygen prints them, beginning with age1
                          rule: self.all(key, key.matches('^age1[a-z0-9]{58,}$'))
                    required:
                    - recipients
                    type: object
                  image:
                    description: "An image of the database no older than its server. Default: the official image of the server's version."
                    maxLength: 512
                    minLength: 1
                    nullable: true
                    pattern: ^\S+$
                    type: string
                  objectStore:
                    description: A bucket in S3, Google Cloud Storage or Azure.
                    nullable: true
                    properties:
                      credentialsSecretRef:
                        description: "A Secret with the cloud's variables, for S3 `AWS_ACCESS_KEY_ID` and `AWS_SECRET_ACCESS_KEY`. Default: the pod's own identity."
                        nullable: true
                        properties:
                          name:
                            description: The object's name.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                            type: string
                        required:
                        - name
                        type: object
                      endpoint:
                        description: The store's address, if it is not the cloud's own.
                        maxLength: 512
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: write a URL such as https://s3.example.com, with no login in it
                          rule: self.matches('^https?://[^@\\s]+$')
                      region:
                        description: "The region of an S3 bucket. Default: `AWS_REGION` from the Secret or the pod, or else `us-east-1`."
                        maxLength: 64
                        minLength: 1
                        nullable: true
                        type: string
                      url:
                        description: "The bucket and a path in it: `s3://vault/sso`, `gs://vault/sso` or `az://vault/sso`."
                        maxLength: 1024
                        type: string
                        x-kubernetes-validations:
                        - message: >-
                            write a URL such as s3://bucket/path, gs://bucket/path or az://container/path;
                            a server's address goes in endpoint
                          rule: self.matches('^(s3|gs|az)://[-._A-Za-z0-9]+(/[^?#]*)?$')
                    required:
                    - url
                    type: object
                  retention:
                    description: "Which backups to keep. Default: all."
                    nullable: true
                    properties:
                      age:
                        description: >-
                          Keep those that are younger, such as `30d`. With `count`, a backup stays if
                          either keeps it.
                        maxLength: 32
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: write a time such as 90s, 30m, 1h30m or 90d
                          rule: self.matches('^([0-9]{1,7}[dhms]){1,4}$')
                      count:
                        description: Keep this many of the newest.
                        format: int32
                        maximum: 10000.0
                        minimum: 1.0
                        nullable: true
                        type: integer
                    type: object
                    x-kubernetes-validations:
                    - message: set count or age
                      rule: has(self.count) || has(self.age)
                  schedule:
                    description: >-
                      When to back up, in cron's five fields, such as `0 3 * * *`. Without it, only
                      on request and at a full stop.
                    maxLength: 128
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: "write cron's five fields, such as \"0 2 * * SAT\": minute, hour, day, month, weekday"
                      rule: self.matches('^\\s*(@[a-z]+|\\S+(\\s+\\S+){4})\\s*$')
                  serviceAccountName:
                    description: "The ServiceAccount of the pods that back up and restore, for a cloud's workload identity. Default: the server's."
                    maxLength: 253
                    minLength: 1
                    nullable: true
                    type: string
                  timeZone:
                    description: "The schedule's time zone, such as `Europe/Berlin`. Default: UTC."
                    nullable: true
                    type: string
                type: object
                x-kubernetes-validations:
                - message: set either objectStore or claimName
                  rule: has(self.objectStore) != has(self.claimName)
              database:
                description: "The database. Without it, Keycloak's embedded one is used, on a volume: for trials."
                nullable: true
                properties:
                  credentialsSecretRef:
                    description: The user name and the password.
                    nullable: true
                    properties:
                      name:
                        description: The Secret's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                        type: string
                      passwordKey:
                        description: "The key of the password. Default: `password`."
                        nullable: true
                        type: string
                      usernameKey:
                        description: "The key of the user name. Default: `username`."
                        nullable: true
                        type: string
                    required:
                    - name
                    type: object
                  existingVersion:
                    description: >-
                      The Keycloak version that last ran on a database that is taken over. Lower ones
                      are refused.
                    maxLength: 64
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: write a Keycloak version with all three numbers, such as 26.6.4
                      rule: >-
                        self.matches('^v?(1[7-9]|[2-9][0-9])\\.(0|[1-9][0-9]{0,5})\\.(0|[1-9][0-9]{0,5})([-+_].*)?$')
                  host:
                    description: The server's host.
                    maxLength: 253
                    minLength: 1
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: "write the host alone: the port goes in port, and a JDBC URL in url"
                      rule: self.matches('^([-A-Za-z0-9._]+|\\[[0-9A-Fa-f:]+\\])$')
                  name:
                    description: "The database's name. Default: `keycloak`."
                    nullable: true
                    type: string
                  port:
                    description: "The server's port. Default: the vendor's."
                    format: int32
                    maximum: 65535.0
                    minimum: 1.0
                    nullable: true
                    type: integer
                  restoreFrom:
                    description: >-
                      A backup from `status.backups` that is to replace the database, once. All that
                      changed since it was made is lost. `latest` restores the newest one, and only
                      into an empty database.
                    maxLength: 200
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: write the backup's name as status.backups shows it, without a directory
                      rule: self.matches('^[A-Za-z0-9][-_.A-Za-z0-9]*$')
                  schema:
                    description: "The schema. Default: the vendor's."
                    nullable: true
                    type: string
                  url:
                    description: A JDBC URL, in place of `host`, `port` and `name`.
                    maxLength: 2048
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: write a JDBC URL, such as jdbc:postgresql://host/keycloak
                      rule: self.startsWith('jdbc:')
                  urlSecretRef:
                    description: A JDBC URL from a Secret.
                    nullable: true
                    properties:
                      key:
                        description: The key that holds the value.
                        maxLength: 253
                        minLength: 1
                        type: string
                      name:
                        description: The Secret's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                        type: string
                    required:
                    - key
                    - name
                    type: object
                  username:
                    description: The user name, where the Secret has only the password.
                    maxLength: 255
                    minLength: 1
                    nullable: true
                    type: string
                  vendor:
                    description: "The kind of database. Default: `postgres`."
                    enum:
                    - postgres
                    - mariadb
                    - mysql
                    - mssql
                    - oracle
                    - tidb
                    - null
                    nullable: true
                    type: string
                type: object
                x-kubernetes-validations:
                - message: set exactly one of host, url and urlSecretRef
                  rule: "[has(self.host), has(self.url), has(self.urlSecretRef)].filter(set, set).size() == 1"
                - message: "port and name go with host: with a URL, write them in the URL"
                  rule: has(self.host) || !(has(self.port) || has(self.name))
              env:
                description: More variables for the server, such as `JAVA_OPTS_APPEND`.
                items:
                  description: EnvVar represents an environment variable present in a Container.
                  properties:
                    name:
                      description: >-
                        Name of the environment variable. May consist of any printable ASCII characters
                        except '='.
                      type: string
                    value:
                      description: "Variable references $(VAR_NAME) are expanded using the previously defined environment variables in the container and any service environment variables. If a variable cannot be resolved, the reference in the input string will be unchanged. Double $$ are reduced to a single $, which allows for escaping the $(VAR_NAME) syntax: i.e. \"$$(VAR_NAME)\" will produce the string literal \"$(VAR_NAME)\". Escaped references will never be expanded, regardless of whether the variable exists or not. Defaults to \"\"."
                      type: string
                    valueFrom:
                      description: >-
                        Source for the environment variable's value. Cannot be used if value is not
                        empty.
                      properties:
                        configMapKeyRef:
                          description: Selects a key of a ConfigMap.
                          properties:
                            key:
                              description: >-
                                The key to select from the ConfigMap's Data field. Keys in the BinaryData field
                                are not currently propagated to container env vars.
                              type: string
                            name:
                              description: "Name of the referent. This field is effectively required, but due to backwards compatibility is allowed to be empty. Instances of this type with an empty value here are almost certainly wrong. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names"
                              type: string
                            optional:
                              description: Specify whether the ConfigMap or its key must be defined
                              type: boolean
                          required:
                          - key
                          - name
                          type: object
                        fieldRef:
                          description: "Selects a field of the pod: supports metadata.name, metadata.namespace, `metadata.labels['<KEY>']`, `metadata.annotations['<KEY>']`, spec.nodeName, spec.serviceAccountName, status.hostIP, status.podIP, status.podIPs."
                          properties:
                            apiVersion:
                              description: Version of the schema the FieldPath is written in terms of, defaults to "v1".
                              type: string
                            fieldPath:
                              description: Path of the field to select in the specified API version.
                              type: string
                          required:
                          - fieldPath
                          type: object
                        fileKeyRef:
                          description: >-
                            FileKeyRef selects a key of the env file. Requires the EnvFiles feature gate to
                            be enabled.
                          properties:
                            key:
                              description: >-
                                The key within the env file. An invalid key will prevent the pod from starting.
                                The keys defined within a source may consist of any printable ASCII characters
                                except '='. During Alpha stage of the EnvFiles feature gate, the key size is
                                limited to 128 characters.
                              type: string
                            optional:
                              description: |-
                                Specify whether the file or its key must be defined. If the file or key does not exist, then the env var is not published. If optional is set to true and the specified key does not exist, the environment variable will not be set in the Pod's containers.

                                If optional is set to false and the specified key does not exist, an error will be returned during Pod creation.
                              type: boolean
                            path:
                              description: >-
                                The path within the volume from which to select the file. Must be relative and
                                may not contain the '..' path or start with '..'.
                              type: string
                            volumeName:
                              description: The name of the volume mount containing the env file.
                              type: string
                          required:
                          - key
                          - path
                          - volumeName
                          type: object
                        resourceFieldRef:
                          description: "Selects a resource of the container: only resources limits and requests (limits.cpu, limits.memory, limits.ephemeral-storage, requests.cpu, requests.memory and requests.ephemeral-storage) are currently supported."
                          properties:
                            containerName:
                              description: "Container name: required for volumes, optional for env vars"
                              type: string
                            divisor:
                              description: Specifies the output format of the exposed resources, defaults to "1"
                              nullable: true
                              x-kubernetes-int-or-string: true
                            resource:
                              description: "Required: resource to select"
                              type: string
                          required:
                          - resource
                          type: object
                        secretKeyRef:
                          description: Selects a key of a secret in the pod's namespace
                          properties:
                            key:
                              description: The key of the secret to select from.  Must be a valid secret key.
                              type: string
                            name:
                              description: "Name of the referent. This field is effectively required, but due to backwards compatibility is allowed to be empty. Instances of this type with an empty value here are almost certainly wrong. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names"
                              type: string
                            optional:
                              description: Specify whether the Secret or its key must be defined
                              type: boolean
                          required:
                          - key
                          - name
                          type: object
                      type: object
                  required:
                  - name
                  type: object
                type: array
              features:
                description: Keycloak features to switch on or off.
                properties:
                  disabled:
                    description: Features to switch off.
                    items:
                      type: string
                    type: array
                  enabled:
                    description: >-
                      Such as `token-exchange` or `docker:v1`. `client-secret-rotation` is on unless
                      it is disabled or the image is `optimized`. So is `stateless`, for an instance
                      that begins on 26.8 or later with a `database`.
                    items:
                      type: string
                    type: array
                type: object
              hostname:
                description: "The public address: a host, which means `https://`, or a URL. Without it, each request's own host is used."
                maxLength: 512
                nullable: true
                type: string
                x-kubernetes-validations:
                - message: write a host such as auth.example.com, or a URL such as https://example.com/auth
                  rule: >-
                    self.matches('^(?i)(https?://)?([a-z0-9]([-a-z0-9._]*[a-z0-9])?|\\[[0-9a-f:]+\\])(:[0-9]{1,5})?(/[^?#\\s]*)?$')
              httpRoute:
                description: A Gateway API route for `hostname`.
                nullable: true
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations for the HTTPRoute.
                    type: object
                  hideAdmin:
                    description: "Keep the admin console, its API and the master realm off the public host. Default: true."
                    nullable: true
                    type: boolean
                  parentRefs:
                    description: The Gateways to attach to.
                    items:
                      properties:
                        name:
                          description: The Gateway's name.
                          type: string
                        namespace:
                          description: "Default: the instance's."
                          nullable: true
                          type: string
                        sectionName:
                          description: "One of its listeners. Default: all."
                          nullable: true
                          type: string
                      required:
                      - name
                      type: object
                    maxItems: 32
                    minItems: 1
                    type: array
                  requestTimeout:
                    description: "How long the Gateway waits for an answer. `0s` leaves that to the Gateway. Default: 5m more than `upgrade.holdTimeout`."
                    maxLength: 32
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: write a time such as 90s, 30m, 1h30m or 90d
                      rule: self.matches('^([0-9]{1,7}[dhms]){1,4}$')
                required:
                - parentRefs
                type: object
              image:
                description: An image to run as it is. It wins over `version`.
                maxLength: 512
                minLength: 1
                nullable: true
                pattern: ^\S+$
                type: string
              imagePullSecrets:
                description: Secrets for pulling the image.
                items:
                  description: An object in the same namespace.
                  properties:
                    name:
                      description: The object's name.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                      type: string
                  required:
                  - name
                  type: object
                type: array
              imageVersion:
                description: The Keycloak version in `image`, where its tag does not tell.
                maxLength: 64
                nullable: true
                type: string
                x-kubernetes-validations:
                - message: write a Keycloak version with all three numbers, such as 26.6.4
                  rule: >-
                    self.matches('^v?(1[7-9]|[2-9][0-9])\\.(0|[1-9][0-9]{0,5})\\.(0|[1-9][0-9]{0,5})([-+_].*)?$')
              ingress:
                description: An Ingress for `hostname`.
                nullable: true
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations for the Ingress.
                    type: object
                  className:
                    description: "Default: the cluster's default class."
                    nullable: true
                    type: string
                  hideAdmin:
                    description: "Keep the admin console, its API and the master realm off the public host. Default: true."
                    nullable: true
                    type: boolean
                  tlsSecretRef:
                    description: The certificate with which the ingress controller ends TLS.
                    nullable: true
                    properties:
                      name:
                        description: The object's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    type: object
                type: object
              labels:
                additionalProperties:
                  type: string
                description: Labels for the pods, the StatefulSet, the Service and what surrounds them.
                type: object
              networkPolicy:
                description: Leave only the web and management ports open to other pods.
                type: boolean
              nodeSelector:
                additionalProperties:
                  type: string
                description: The pods' node selector.
                nullable: true
                type: object
              optimized:
                description: "`image` is already built, so its pods skip `kc.sh build`."
                type: boolean
              options:
                description: Any other Keycloak option, by its own name. At most 256.
                items:
                  oneOf:
                  - required:
                    - value
                  - required:
                    - secretKeyRef
                  properties:
                    name:
                      description: The option's name, such as `log-level`.
                      maxLength: 200
                      minLength: 1
                      type: string
                    secretKeyRef:
                      description: Its value, from a Secret.
                      nullable: true
                      properties:
                        key:
                          description: The key that holds the value.
                          maxLength: 253
                          minLength: 1
                          type: string
                        name:
                          description: The Secret's name.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                          type: string
                      required:
                      - key
                      - name
                      type: object
                    value:
                      description: Its value, taken literally.
                      maxItems: 0
                      maxProperties: 0
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - messageExpression: "'the operator sets the option ' + self.name + ': use spec.database'"
                    rule: "!(self.name in [\"db\", \"db-url\", \"db-url-host\", \"db-url-port\", \"db-url-database\", \"db-schema\", \"db-username\", \"db-password\"])"
                  - messageExpression: "'the operator sets the option ' + self.name + ': use spec.hostname'"
                    rule: "!(self.name in [\"hostname\"])"
                  - messageExpression: "'the operator sets the option ' + self.name + ': use spec.proxyHeaders'"
                    rule: "!(self.name in [\"proxy-headers\"])"
                  - messageExpression: "'the operator sets the option ' + self.name + ': use spec.tls'"
                    rule: "!(self.name in [\"http-enabled\", \"https-certificate-file\", \"https-certificate-key-file\"])"
                  - messageExpression: "'the operator sets the option ' + self.name + ': use spec.service'"
                    rule: "!(self.name in [\"http-port\", \"https-port\"])"
                  - messageExpression: "'the operator sets the option ' + self.name + ': use spec.tracing'"
                    rule: "!(self.name in [\"tracing-enabled\", \"tracing-endpoint\", \"tracing-protocol\", \"tracing-sampler-ratio\"])"
                  - messageExpression: "'the operator sets the option ' + self.name + ': use spec.features'"
                    rule: "!(self.name in [\"features\", \"features-disabled\"])"
                  - messageExpression: "'the operator sets the option ' + self.name + ': use spec.admin'"
                    rule: "!(self.name in [\"bootstrap-admin-username\", \"bootstrap-admin-password\", \"bootstrap-admin-client-id\", \"bootstrap-admin-client-secret\"])"
                  - messageExpression: "'the operator sets the option ' + self.name + ': remove it'"
                    rule: "!(self.name in [\"health-enabled\", \"http-management-port\", \"http-management-scheme\", \"http-management-relative-path\", \"http-management-health-enabled\", \"cache-embedded-network-bind-address\"])"
                  - message: "write the option's own name, such as log-level: without dashes in front, and not as a KC_ variable"
                    rule: self.name.matches('^[a-z][-a-zA-Z0-9._]*$')
                maxItems: 256
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              podAnnotations:
                additionalProperties:
                  type: string
                description: Annotations for the pods.
                type: object
              podDisruptionBudget:
                description: "With two or more replicas, let one be evicted at a time. Default: true."
                nullable: true
                type: boolean
              podTemplate:
                description: >-
                  A pod template, merged over the operator's. The server's container is named
                  `keycloak`.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              priorityClassName:
                description: The pods' priority class.
                nullable: true
                type: string
              providers:
                description: JAR files to load.
                items:
                  description: Where files come from.
                  properties:
                    configMapRef:
                      description: >-
                        A ConfigMap that holds the files. `__` in a key stands for `/`. A change to it
                        rolls the pods.
                      nullable: true
                      properties:
                        name:
                          description: The object's name.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                          type: string
                      required:
                      - name
                      type: object
                    image:
                      description: An image that holds the files, and `cp`.
                      maxLength: 512
                      minLength: 1
                      nullable: true
                      pattern: ^\S+$
                      type: string
                    path:
                      description: The directory in `image` that holds them.
                      maxLength: 512
                      nullable: true
                      pattern: ^/
                      type: string
                  type: object
                  x-kubernetes-validations:
                  - message: set either image with the path of the files in it, or configMapRef
                    rule: has(self.image) != has(self.configMapRef) && has(self.image) == has(self.path)
                maxItems: 32
                type: array
              proxyHeaders:
                description: "The headers that the proxy in front sets. Default: `xforwarded` with `ingress` or `httpRoute`, else none."
                enum:
                - forwarded
                - xforwarded
                - null
                nullable: true
                type: string
              replicas:
                default: 1
                description: "How many servers run. Default: 1."
                format: int32
                maximum: 100.0
                minimum: 0.0
                type: integer
              resources:
                description: >-
                  The server's resources. Without a memory limit it gets 2Gi, or its request if
                  that is set.
                nullable: true
                properties:
                  claims:
                    description: |-
                      Claims lists the names of resources, defined in spec.resourceClaims, that are used by this container.

                      This field depends on the DynamicResourceAllocation feature gate.

                      This field is immutable. It can only be set for containers.
                    items:
                      description: ResourceClaim references one entry in PodSpec.ResourceClaims.
                      properties:
                        name:
                          description: >-
                            Name must match the name of one entry in pod.spec.resourceClaims of the Pod
                            where this field is used. It makes that resource available inside a container.
                          type: string
                        request:
                          description: >-
                            Request is the name chosen for a request in the referenced claim. If empty,
                            everything from the claim is made available, otherwise only the result of this
                            request.
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                  limits:
                    additionalProperties:
                      description: |-
                        Quantity is a fixed-point representation of a number. It provides convenient marshaling/unmarshaling in JSON and YAML, in addition to String() and AsInt64() accessors.

                        The serialization format is:

                        ``` <quantity>        ::= <signedNumber><suffix>

                        	(Note that <suffix> may be empty, from the "" case in <decimalSI>.)

                        <digit>           ::= 0 | 1 | ... | 9 <digits>          ::= <digit> | <digit><digits> <number>          ::= <digits> | <digits>.<digits> | <digits>. | .<digits> <sign>            ::= "+" | "-" <signedNumber>    ::= <number> | <sign><number> <suffix>          ::= <binarySI> | <decimalExponent> | <decimalSI> <binarySI>        ::= Ki | Mi | Gi | Ti | Pi | Ei

                        	(International System of units; See: http://physics.nist.gov/cuu/Units/binary.html)

                        <decimalSI>       ::= m | "" | k | M | G | T | P | E

                        	(Note that 1024 = 1Ki but 1000 = 1k; I didn't choose the capitalization.)

                        <decimalExponent> ::= "e" <signedNumber> | "E" <signedNumber> ```

                        No matter which of the three exponent forms is used, no quantity may represent a number greater than 2^63-1 in magnitude, nor may it have more than 3 decimal places. Numbers larger or more precise will be capped or rounded up. (E.g.: 0.1m will rounded up to 1m.) This may be extended in the future if we require larger or smaller quantities.

                        When a Quantity is parsed from a string, it will remember the type of suffix it had, and will use the same type again when it is serialized.

                        Before serializing, Quantity will be put in "canonical form". This means that Exponent/suffix will be adjusted up or down (with a corresponding increase or decrease in Mantissa) such that:

                        - No precision is lost - No fractional digits will be emitted - The exponent (or suffix) is as large as possible.

                        The sign will be omitted unless the number is negative.

                        Examples:

                        - 1.5 will be serialized as "1500m" - 1.5Gi will be serialized as "1536Mi"

                        Note that the quantity will NEVER be internally represented by a floating point number. That is the whole point of this exercise.

                        Non-canonical values will still parse as long as they are well formed, but will be re-emitted in their canonical form. (So always use canonical form, or don't diff.)

                        This format is intended to make it difficult to use these numbers without writing some sort of special handling code in the hopes that that will cause implementors to also use a fixed point implementation.
                      x-kubernetes-int-or-string: true
                    description: "Limits describes the maximum amount of compute resources allowed. More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/"
                    type: object
                  requests:
                    additionalProperties:
                      description: |-
                        Quantity is a fixed-point representation of a number. It provides convenient marshaling/unmarshaling in JSON and YAML, in addition to String() and AsInt64() accessors.

                        The serialization format is:

                        ``` <quantity>        ::= <signedNumber><suffix>

                        	(Note that <suffix> may be empty, from the "" case in <decimalSI>.)

                        <digit>           ::= 0 | 1 | ... | 9 <digits>          ::= <digit> | <digit><digits> <number>          ::= <digits> | <digits>.<digits> | <digits>. | .<digits> <sign>            ::= "+" | "-" <signedNumber>    ::= <number> | <sign><number> <suffix>          ::= <binarySI> | <decimalExponent> | <decimalSI> <binarySI>        ::= Ki | Mi | Gi | Ti | Pi | Ei

                        	(International System of units; See: http://physics.nist.gov/cuu/Units/binary.html)

                        <decimalSI>       ::= m | "" | k | M | G | T | P | E

                        	(Note that 1024 = 1Ki but 1000 = 1k; I didn't choose the capitalization.)

                        <decimalExponent> ::= "e" <signedNumber> | "E" <signedNumber> ```

                        No matter which of the three exponent forms is used, no quantity may represent a number greater than 2^63-1 in magnitude, nor may it have more than 3 decimal places. Numbers larger or more precise will be capped or rounded up. (E.g.: 0.1m will rounded up to 1m.) This may be extended in the future if we require larger or smaller quantities.

                        When a Quantity is parsed from a string, it will remember the type of suffix it had, and will use the same type again when it is serialized.

                        Before serializing, Quantity will be put in "canonical form". This means that Exponent/suffix will be adjusted up or down (with a corresponding increase or decrease in Mantissa) such that:

                        - No precision is lost - No fractional digits will be emitted - The exponent (or suffix) is as large as possible.

                        The sign will be omitted unless the number is negative.

                        Examples:

                        - 1.5 will be serialized as "1500m" - 1.5Gi will be serialized as "1536Mi"

                        Note that the quantity will NEVER be internally represented by a floating point number. That is the whole point of this exercise.

                        Non-canonical values will still parse as long as they are well formed, but will be re-emitted in their canonical form. (So always use canonical form, or don't diff.)

                        This format is intended to make it difficult to use these numbers without writing some sort of special handling code in the hopes that that will cause implementors to also use a fixed point implementation.
                      x-kubernetes-int-or-string: true
                    description: "Requests describes the minimum amount of compute resources required. If Requests is omitted for a container, it defaults to Limits if that is explicitly specified, otherwise to an implementation-defined value. Requests cannot exceed Limits. More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/"
                    type: object
                type: object
              service:
                description: The Service.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations for the Service.
                    type: object
                  balancerDelay:
                    description: "How late a balancer that sends straight to pods may learn that one has come or gone. At most 4m. Default: 45s for two or more replicas with a `hostname` or a LoadBalancer, else 0s."
                    maxLength: 32
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: write a time such as 90s, 30m, 1h30m or 90d
                      rule: self.matches('^([0-9]{1,7}[dhms]){1,4}$')
                    - message: write a time of at most 4m, such as 45s
                      rule: self.matches('^([0-9]{1,7}[hms]){1,3}$') && duration(self) <= duration('4m')
                  httpPort:
                    description: "Default: 8080."
                    format: int32
                    maximum: 65535.0
                    minimum: 1.0
                    nullable: true
                    type: integer
                  httpsPort:
                    description: "Default: 8443."
                    format: int32
                    maximum: 65535.0
                    minimum: 1.0
                    nullable: true
                    type: integer
                  name:
                    description: "Default: the instance's name."
                    maxLength: 63
                    nullable: true
                    pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                    type: string
                  type:
                    description: "Default: `ClusterIP`."
                    enum:
                    - ClusterIP
                    - NodePort
                    - LoadBalancer
                    - null
                    nullable: true
                    type: string
                type: object
              serviceMonitor:
                description: Have the Prometheus Operator scrape Keycloak's metrics.
                nullable: true
                properties:
                  labels:
                    additionalProperties:
                      type: string
                    description: The labels by which your Prometheus selects it.
                    type: object
                type: object
              storage:
                description: The volume of the embedded database. Read when the volume is made.
                nullable: true
                properties:
                  size:
                    description: "Default: 1Gi."
                    nullable: true
                    x-kubernetes-int-or-string: true
                  storageClassName:
                    description: "Default: the cluster's default class."
                    nullable: true
                    type: string
                type: object
              takeOver:
                description: >-
                  A workload that runs Keycloak on this database now. The instance takes its
                  place and its Service, and scales it to zero.
                nullable: true
                properties:
                  handBack:
                    description: >-
                      Stop the instance's pods, and give the workload its replicas and its Service
                      back. It works until the first upgrade.
                    type: boolean
                  kind:
                    description: The kind of the workload.
                    enum:
                    - StatefulSet
                    - Deployment
                    type: string
                  name:
                    description: Its name, in the instance's namespace.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    type: string
                required:
                - kind
                - name
                type: object
              themes:
                description: Themes, each a directory that holds `login/`, `email/` and so on.
                items:
                  description: Where files come from.
                  properties:
                    configMapRef:
                      description: >-
                        A ConfigMap that holds the files. `__` in a key stands for `/`. A change to it
                        rolls the pods.
                      nullable: true
                      properties:
                        name:
                          description: The object's name.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                          type: string
                      required:
                      - name
                      type: object
                    image:
                      description: An image that holds the files, and `cp`.
                      maxLength: 512
                      minLength: 1
                      nullable: true
                      pattern: ^\S+$
                      type: string
                    name:
                      description: The name by which a realm chooses it.
                      maxLength: 63
                      pattern: ^[A-Za-z0-9][-_.A-Za-z0-9]*$
                      type: string
                    path:
                      description: The directory in `image` that holds them.
                      maxLength: 512
                      nullable: true
                      pattern: ^/
                      type: string
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: set either image with the path of the files in it, or configMapRef
                    rule: has(self.image) != has(self.configMapRef) && has(self.image) == has(self.path)
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              tls:
                description: Serve HTTPS.
                nullable: true
                properties:
                  allowHttp:
                    description: Serve plain HTTP as well.
                    type: boolean
                  secretRef:
                    description: >-
                      A Secret with `tls.crt` and `tls.key`. A renewed certificate is picked up with
                      no restart.
                    properties:
                      name:
                        description: The object's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    type: object
                required:
                - secretRef
                type: object
              tolerations:
                description: The pods' tolerations.
                items:
                  description: >-
                    The pod this Toleration is attached to tolerates any taint that matches the
                    triple <key,value,effect> using the matching operator <operator>.
                  properties:
                    effect:
                      description: >-
                        Effect indicates the taint effect to match. Empty means match all taint
                        effects. When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                      type: string
                    key:
                      description: >-
                        Key is the taint key that the toleration applies to. Empty means match all
                        taint keys. If the key is empty, operator must be Exists; this combination means to
                        match all values and all keys.
                      type: string
                    operator:
                      description: >-
                        Operator represents a key's relationship to the value. Valid operators are
                        Exists, Equal, Lt, and Gt. Defaults to Equal. Exists is equivalent to wildcard for
                        value, so that a pod can tolerate all taints of a particular category. Lt and Gt
                        perform numeric comparisons (requires feature gate
                        TaintTolerationComparisonOperators).
                      type: string
                    tolerationSeconds:
                      description: >-
                        TolerationSeconds represents the period of time the toleration (which must be
                        of effect NoExecute, otherwise this field is ignored) tolerates the taint. By
                        default, it is not set, which means tolerate the taint forever (do not evict). Zero
                        and negative values will be treated as 0 (evict immediately) by the system.
                      format: int64
                      type: integer
                    value:
                      description: >-
                        Value is the taint value the toleration matches to. If the operator is Exists,
                        the value should be empty, otherwise just a regular string.
                      type: string
                  type: object
                nullable: true
                type: array
              topologySpreadConstraints:
                description: "How the pods spread. Default: over nodes and zones, where possible."
                items:
                  description: >-
                    TopologySpreadConstraint specifies how to spread matching pods among the given
                    topology.
                  properties:
                    labelSelector:
                      description: >-
                        LabelSelector is used to find matching pods. Pods that match this label
                        selector are counted to determine the number of pods in their corresponding topology
                        domain.
                      properties:
                        matchExpressions:
                          description: >-
                            matchExpressions is a list of label selector requirements. The requirements are
                            ANDed.
                          items:
                            description: >-
                              A label selector requirement is a selector that contains values, a key, and an
                              operator that relates the key and values.
                            properties:
                              key:
                                description: key is the label key that the selector applies to.
                                type: string
                              operator:
                                description: >-
                                  operator represents a key's relationship to a set of values. Valid operators
                                  are In, NotIn, Exists and DoesNotExist.
                                type: string
                              values:
                                description: >-
                                  values is an array of string values. If the operator is In or NotIn, the values
                                  array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                  array must be empty. This array is replaced during a strategic merge patch.
                                items:
                                  type: string
                                type: array
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: >-
                            matchLabels is a map of {key,value} pairs. A single {key,value} in the
                            matchLabels map is equivalent to an element of matchExpressions, whose key field is
                            "key", the operator is "In", and the values array contains only "value". The
                            requirements are ANDed.
                          type: object
                      type: object
                    matchLabelKeys:
                      description: |-
                        MatchLabelKeys is a set of pod label keys to select the pods over which spreading will be calculated. The keys are used to lookup values from the incoming pod labels, those key-value labels are ANDed with labelSelector to select the group of existing pods over which spreading will be calculated for the incoming pod. The same key is forbidden to exist in both MatchLabelKeys and LabelSelector. MatchLabelKeys cannot be set when LabelSelector isn't set. Keys that don't exist in the incoming pod labels will be ignored. A null or empty list means only match against labelSelector.

                        This is a beta field and requires the MatchLabelKeysInPodTopologySpread feature gate to be enabled (enabled by default).
                      items:
                        type: string
                      type: array
                    maxSkew:
                      description: "MaxSkew describes the degree to which pods may be unevenly distributed. When `whenUnsatisfiable=DoNotSchedule`, it is the maximum permitted difference between the number of matching pods in the target topology and the global minimum. The global minimum is the minimum number of matching pods in an eligible domain or zero if the number of eligible domains is less than MinDomains. For example, in a 3-zone cluster, MaxSkew is set to 1, and pods with the same labelSelector spread as 2/2/1: In this case, the global minimum is 1. | zone1 | zone2 | zone3 | |  P P  |  P P  |   P   | - if MaxSkew is 1, incoming pod can only be scheduled to zone3 to become 2/2/2; scheduling it onto zone1(zone2) would make the ActualSkew(3-1) on zone1(zone2) violate MaxSkew(1). - if MaxSkew is 2, incoming pod can be scheduled onto any zone. When `whenUnsatisfiable=ScheduleAnyway`, it is used to give higher precedence to topologies that satisfy it. It's a required field. Default value is 1 and 0 is not allowed."
                      format: int32
                      type: integer
                    minDomains:
                      description: |-
                        MinDomains indicates a minimum number of eligible domains. When the number of eligible domains with matching topology keys is less than minDomains, Pod Topology Spread treats "global minimum" as 0, and then the calculation of Skew is performed. And when the number of eligible domains with matching topology keys equals or greater than minDomains, this value has no effect on scheduling. As a result, when the number of eligible domains is less than minDomains, scheduler won't schedule more than maxSkew Pods to those domains. If value is nil, the constraint behaves as if MinDomains is equal to 1. Valid values are integers greater than 0. When value is not nil, WhenUnsatisfiable must be DoNotSchedule.

                        For example, in a 3-zone cluster, MaxSkew is set to 2, MinDomains is set to 5 and pods with the same labelSelector spread as 2/2/2: | zone1 | zone2 | zone3 | |  P P  |  P P  |  P P  | The number of domains is less than 5(MinDomains), so "global minimum" is treated as 0. In this situation, new pod with the same labelSelector cannot be scheduled, because computed skew will be 3(3 - 0) if new Pod is scheduled to any of the three zones, it will violate MaxSkew.
                      format: int32
                      type: integer
                    nodeAffinityPolicy:
                      description: |-
                        NodeAffinityPolicy indicates how we will treat Pod's nodeAffinity/nodeSelector when calculating pod topology spread skew. Options are: - Honor: only nodes matching nodeAffinity/nodeSelector are included in the calculations. - Ignore: nodeAffinity/nodeSelector are ignored. All nodes are included in the calculations.

                        If this value is nil, the behavior is equivalent to the Honor policy.
                      type: string
                    nodeTaintsPolicy:
                      description: |-
                        NodeTaintsPolicy indicates how we will treat node taints when calculating pod topology spread skew. Options are: - Honor: nodes without taints, along with tainted nodes for which the incoming pod has a toleration, are included. - Ignore: node taints are ignored. All nodes are included.

                        If this value is nil, the behavior is equivalent to the Ignore policy.
                      type: string
                    topologyKey:
                      description: >-
                        TopologyKey is the key of node labels. Nodes that have a label with this key
                        and identical values are considered to be in the same topology. We consider each
                        <key, value> as a "bucket", and try to put balanced number of pods into each
                        bucket. We define a domain as a particular instance of a topology. Also, we define an
                        eligible domain as a domain whose nodes meet the requirements of
                        nodeAffinityPolicy and nodeTaintsPolicy. e.g. If TopologyKey is "kubernetes.io/hostname", each
                        Node is a domain of that topology. And, if TopologyKey is
                        "topology.kubernetes.io/zone", each zone is a domain of that topology. It's a required field.
                      type: string
                    whenUnsatisfiable:
                      description: |-
                        WhenUnsatisfiable indicates how to deal with a pod if it doesn't satisfy the spread constraint. - DoNotSchedule (default) tells the scheduler not to schedule it. - ScheduleAnyway tells the scheduler to schedule the pod in any location,
                          but giving higher precedence to topologies that would help reduce the
                          skew.
                        A constraint is considered "Unsatisfiable" for an incoming pod if and only if every possible node assignment for that pod would violate "MaxSkew" on some topology. For example, in a 3-zone cluster, MaxSkew is set to 1, and pods with the same labelSelector spread as 3/1/1: | zone1 | zone2 | zone3 | | P P P |   P   |   P   | If WhenUnsatisfiable is set to DoNotSchedule, incoming pod can only be scheduled to zone2(zone3) to become 3/2/1(3/1/2) as ActualSkew(2-1) on zone2(zone3) satisfies MaxSkew(1). In other words, the cluster can still be imbalanced, but scheduler won't make it *more* imbalanced. It's a required field.
                      type: string
                  required:
                  - maxSkew
                  - topologyKey
                  - whenUnsatisfiable
                  type: object
                nullable: true
                type: array
              tracing:
                description: Send traces to OpenTelemetry.
                nullable: true
                properties:
                  endpoint:
                    description: The OpenTelemetry collector, such as `http://collector:4317`.
                    pattern: ^https?://\S+$
                    type: string
                  protocol:
                    description: "Default: `grpc`."
                    enum:
                    - grpc
                    - http/protobuf
                    - null
                    nullable: true
                    type: string
                  samplerRatio:
                    description: "The share of requests to trace, from 0 to 1. Default: 1."
                    format: double
                    maximum: 1.0
                    minimum: 0.0
                    nullable: true
                    type: number
                required:
                - endpoint
                type: object
              truststores:
                description: Certificates to trust, such as that of an LDAP server or a database.
                items:
                  properties:
                    configMapRef:
                      description: A ConfigMap whose values are PEM or PKCS12 files.
                      nullable: true
                      properties:
                        name:
                          description: The object's name.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                          type: string
                      required:
                      - name
                      type: object
                    secretRef:
                      description: A Secret whose values are PEM or PKCS12 files.
                      nullable: true
                      properties:
                        name:
                          description: The object's name.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                          type: string
                      required:
                      - name
                      type: object
                  type: object
                  x-kubernetes-validations:
                  - message: set either secretRef or configMapRef
                    rule: has(self.secretRef) != has(self.configMapRef)
                maxItems: 32
                type: array
              upgrade:
                description: How changes reach the pods.
                properties:
                  automatic:
                    description: "`Patches` follows the version map to each newer patch of the running minor, inside the `window`. Default: `None`."
                    enum:
                    - None
                    - Patches
                    - null
                    nullable: true
                    type: string
                  backup:
                    description: >-
                      A place of its own for the backup of each full stop, with or without
                      `spec.backup`.
                    nullable: true
                    properties:
                      claimName:
                        description: A PersistentVolumeClaim. A container of your own finds it at `/backup`.
                        nullable: true
                        type: string
                      container:
                        description: >-
                          A container of your own, which must exit with 0. `BACKUP_NAME` holds the name
                          that the status will show.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      image:
                        description: >-
                          An image of the database no older than its server. Its `pg_dump` or
                          `mariadb-dump` makes the backup.
                        maxLength: 512
                        minLength: 1
                        nullable: true
                        pattern: ^\S+$
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: set either image, for pg_dump, or container
                      rule: has(self.image) != has(self.container)
                    - message: "set claimName: pg_dump needs a volume to write to"
                      rule: has(self.container) || has(self.claimName)
                  holdRequests:
                    description: "Keep connections waiting while every server is stopped, so that no request fails. Default: true, unless the option `proxy-trusted-addresses` is set."
                    nullable: true
                    type: boolean
                  holdTimeout:
                    description: "How long connections are kept waiting before all are refused. Default: 60s."
                    maxLength: 32
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: write a time such as 90s, 30m, 1h30m or 90d
                      rule: self.matches('^([0-9]{1,7}[dhms]){1,4}$')
                  onFailure:
                    description: "When a new version never serves: `Wait`, the default, leaves it trying. `Restore` restores the backup and runs the old version."
                    enum:
                    - Wait
                    - Restore
                    - null
                    nullable: true
                    type: string
                  preflight:
                    description: "Check each change in an extra pod first. Before a stop, such a pod builds the new image and then serves first. Default: true."
                    nullable: true
                    type: boolean
                  rehearsal:
                    description: >-
                      Let the new version migrate a copy of the database before anything stops. For
                      PostgreSQL and MariaDB.
                    nullable: true
                    properties:
                      image:
                        description: >-
                          An image of the database no older than its server, such as `postgres:17` or
                          `mariadb:11`.
                        maxLength: 512
                        minLength: 1
                        pattern: ^\S+$
                        type: string
                    required:
                    - image
                    type: object
                  startTimeout:
                    description: "How long each guard, and the new version's start, may take before the instance is Failed. Default: 30m."
                    maxLength: 32
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: write a time such as 90s, 30m, 1h30m or 90d
                      rule: self.matches('^([0-9]{1,7}[dhms]){1,4}$')
                  strategy:
                    description: "`Auto`, the default, rolls where Keycloak allows it. `Recreate` stops every pod for any change."
                    enum:
                    - Auto
                    - Recreate
                    - null
                    nullable: true
                    type: string
                  window:
                    description: >-
                      When a full stop or an automatic patch may begin. Any other roll does not wait
                      for it.
                    nullable: true
                    properties:
                      duration:
                        description: How long it stays open, such as `2h`.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: write a time such as 90s, 30m, 1h30m or 90d
                          rule: self.matches('^([0-9]{1,7}[dhms]){1,4}$')
                      schedule:
                        description: When it opens, in cron's five fields, such as `0 2 * * SAT`.
                        maxLength: 128
                        type: string
                        x-kubernetes-validations:
                        - message: "write cron's five fields, such as \"0 2 * * SAT\": minute, hour, day, month, weekday"
                          rule: self.matches('^\\s*(@[a-z]+|\\S+(\\s+\\S+){4})\\s*$')
                      timeZone:
                        description: "The schedule's time zone, such as `Europe/Berlin`. Default: UTC."
                        nullable: true
                        type: string
                    required:
                    - duration
                    - schedule
                    type: object
                type: object
              version:
                allOf:
                - anyOf:
                  - enum:
                    - a version in quotes, such as '26.7'
                  - multipleOf: 1.0
                description: "A version or an alias in the KeycloakVersionMap `default`. Quote one that has a single dot: `\"26.6\"`."
                maxLength: 64
                minLength: 1
                nullable: true
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: write the version without the leading v, such as "26.7.0"
                  rule: "!string(self).matches('^[vV][0-9]')"
            type: object
            x-kubernetes-validations:
            - message: >-
                takeOver needs the old server's database in spec.database, with its Keycloak
                version in existingVersion
              rule: "!has(self.takeOver) || has(self.database) && has(self.database.existingVersion)"
            - message: "adminHostname is an address beside spec.hostname: set that"
              rule: has(self.hostname) || !has(self.adminHostname)
            - message: "adminIngress and adminHttpRoute route the host in spec.adminHostname: set that"
              rule: has(self.adminHostname) || !(has(self.adminIngress) || has(self.adminHttpRoute))
            - message: "hideAdmin belongs to ingress and httpRoute: remove it from the admin console's own route"
              rule: "!(has(self.adminIngress) && has(self.adminIngress.hideAdmin) || has(self.adminHttpRoute) && has(self.adminHttpRoute.hideAdmin))"
            - message: "adminHostname sets the option hostname-admin: remove that from options"
              rule: "!has(self.adminHostname) || !has(self.options) || !self.options.exists(option, option.name == 'hostname-admin')"
            - message: set version (such as stable, or "26.6.4") or image
              rule: has(self.version) || has(self.image)
            - message: "the embedded database serves one replica: set replicas to 1, or add spec.database"
              rule: has(self.database) || self.replicas <= 1
            - message: "upgrade.rehearsal and upgrade.backup.image need PostgreSQL or MariaDB: back up any other with upgrade.backup.container"
              rule: "!has(self.upgrade) || !(has(self.upgrade.rehearsal) || has(self.upgrade.backup) && has(self.upgrade.backup.image)) || has(self.database) && (!has(self.database.vendor) || self.database.vendor in ['postgres', 'mariadb'])"
            - message: "backup needs PostgreSQL or MariaDB in spec.database: back up any other with its own tools"
              rule: "!has(self.backup) || has(self.database) && (!has(self.database.vendor) || self.database.vendor in ['postgres', 'mariadb'])"
            - message: "database.restoreFrom and onFailure: Restore read the operator's own backups: set spec.backup, or upgrade.backup.image and claimName"
              rule: >-
                has(self.backup) || has(self.upgrade) && has(self.upgrade.backup) &&
                has(self.upgrade.backup.image) || !(has(self.database) && has(self.database.restoreFrom) ||
                has(self.upgrade) && has(self.upgrade.onFailure) && self.upgrade.onFailure ==
                'Restore')
            - message: "onFailure: Restore has to read an encrypted backup: set backup.encryption.identitySecretRef"
              rule: "!(has(self.upgrade) && has(self.upgrade.onFailure) && self.upgrade.onFailure == 'Restore') || !has(self.backup) || !has(self.backup.encryption) || has(self.backup.encryption.identitySecretRef) || has(self.upgrade.backup) && has(self.upgrade.backup.image)"
            - message: "ingress and httpRoute route the host in spec.hostname: set that"
              rule: has(self.hostname) || !(has(self.ingress) || has(self.httpRoute))
            - message: "upgrade.automatic follows the version map, which image bypasses: add the image to the map, and set version"
              rule: "!(has(self.image) && has(self.upgrade) && has(self.upgrade.automatic) && self.upgrade.automatic == 'Patches')"
            - message: "providers need a build, which an optimized image skips: build them into the image, or remove optimized"
              rule: "!(has(self.providers) && has(self.optimized) && self.optimized)"
          status:
            default:
              observedGeneration: -1
            description: What the operator last saw.
            nullable: true
            properties:
              adminSecretName:
                description: The Secret with the credentials that the operator made.
                nullable: true
                type: string
              backups:
                description: The newest twenty backups, as of the last backup or restore.
                items:
                  description: A backup that `spec.database.restoreFrom` can name.
                  properties:
                    name:
                      description: Its name, which ends in the time at which it was made.
                      type: string
                    restored:
                      description: It has been restored, and naming it does nothing any more.
                      type: boolean
                    size:
                      description: The size of its files, in bytes.
                      format: int64
                      nullable: true
                      type: integer
                    time:
                      description: When it was begun.
                      format: date-time
                      nullable: true
                      type: string
                    verified:
                      default: false
                      description: It has been restored into a scratch database, and found whole.
                      type: boolean
                    version:
                      description: The lowest Keycloak version that can run on it.
                      nullable: true
                      type: string
                  required:
                  - name
                  type: object
                type: array
              conditions:
                description: "`Ready`, and what else applies. A message names the cause and the remedy."
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              hasClusterToken:
                description: >-
                  Whether the pods have the token with which Keycloak reads the cluster's keys,
                  for clients with `serviceAccountRef`.
                nullable: true
                type: boolean
              host:
                description: The public host, or else the Service's.
                nullable: true
                type: string
              nextBackup:
                description: When the schedule makes the next backup.
                format: date-time
                nullable: true
                type: string
              nextVersion:
                description: >-
                  The version that the next spec change will bring, where the version map has
                  moved on.
                nullable: true
                type: string
              observedGeneration:
                description: >-
                  The generation that this status describes; -1 until the operator has seen the
                  resource.
                format: int64
                nullable: true
                type: integer
              observedVersion:
                description: The last version that ran on every replica.
                nullable: true
                type: string
              phase:
                description: The state of the resource, in one word.
                nullable: true
                type: string
              readyReplicas:
                description: How many pods serve.
                format: int64
                nullable: true
                type: integer
              replicas:
                description: How many pods the StatefulSet has.
                format: int64
                nullable: true
                type: integer
              selector:
                description: The label selector of the pods, for an autoscaler.
                nullable: true
                type: string
              servingVersion:
                description: The version that answers requests now. Empty while nothing serves.
                nullable: true
                type: string
              targetVersion:
                description: The version that the spec resolved to.
                nullable: true
                type: string
              upgrades:
                description: The last five changes of version, the newest first.
                items:
                  description: One change of version.
                  properties:
                    backup:
                      description: The name of the backup.
                      nullable: true
                      type: string
                    endedAt:
                      description: When the result was final.
                      format: date-time
                      nullable: true
                      type: string
                    from:
                      description: The version before.
                      type: string
                    outage:
                      description: From `stoppedAt` until a pod was ready again.
                      maxLength: 32
                      nullable: true
                      type: string
                      x-kubernetes-validations:
                      - message: write a time such as 90s, 30m, 1h30m or 90d
                        rule: self.matches('^([0-9]{1,7}[dhms]){1,4}$')
                    rehearsal:
                      description: How long the new version took to migrate the copy and become ready on it.
                      maxLength: 32
                      nullable: true
                      type: string
                      x-kubernetes-validations:
                      - message: write a time such as 90s, 30m, 1h30m or 90d
                        rule: self.matches('^([0-9]{1,7}[dhms]){1,4}$')
                    result:
                      description: "`InProgress`, `Succeeded`, `Failed` or `Cancelled`."
                      type: string
                    startedAt:
                      description: When the operator began.
                      format: date-time
                      type: string
                    stoppedAt:
                      description: When the last old pod stopped being ready.
                      format: date-time
                      nullable: true
                      type: string
                    strategy:
                      description: "`Roll`, or `Recreate` where every pod has to stop."
                      type: string
                    to:
                      description: The version that the spec asked for.
                      type: string
                  required:
                  - from
                  - result
                  - startedAt
                  - strategy
                  - to
                  type: object
                maxItems: 16
                type: array
              url:
                description: The server's address inside the cluster.
                nullable: true
                type: string
              versions:
                description: A copy of the ConfigMap `<name>-versions`, from which a lost one is restored.
                type: object
                x-kubernetes-preserve-unknown-fields: true
            type: object
        required:
        - spec
        title: KeycloakInstance
        type: object
        x-kubernetes-validations:
        - message: "metadata.name names a StatefulSet and a Service: write at most 52 lower-case letters, digits and '-', starting with a letter"
          rule: self.metadata.name.matches('^[a-z]([-a-z0-9]{0,50}[a-z0-9])?$')
        - message: "the instance's own StatefulSet is named like the instance: give it another name than the one in spec.takeOver"
          rule: "!has(self.spec.takeOver) || self.spec.takeOver.kind != 'StatefulSet' || self.spec.takeOver.name != self.metadata.name"
    served: true
    storage: true
    subresources:
      scale:
        labelSelectorPath: .status.selector
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
      status: {}
