# Generated from src/api.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: keycloakversionmaps.k8s.bnerd.com
spec:
  group: k8s.bnerd.com
  names:
    categories:
    - keycloak
    kind: KeycloakVersionMap
    plural: keycloakversionmaps
    shortNames:
    - kcvm
    singular: keycloakversionmap
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.aliases.stable
      name: Stable
      type: string
    - jsonPath: .spec.aliases.latest
      name: Latest
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          Which image each Keycloak version and alias means. Instances read the map named
          `default`.
        properties:
          spec:
            description: Which image each version and alias means.
            properties:
              aliases:
                additionalProperties:
                  maxLength: 64
                  type: string
                description: Other names for the keys of `versions`, such as `stable`. At most 256.
                maxProperties: 256
                type: object
              outOfSupport:
                additionalProperties:
                  type: boolean
                description: "The minor versions that get no more fixes, such as `\"26.5\": true`. At most 256."
                maxProperties: 256
                type: object
                x-kubernetes-validations:
                - message: name a minor version, such as "26.5"
                  rule: self.all(minor, minor.matches('^[0-9]+[.][0-9]+$'))
              versions:
                additionalProperties:
                  properties:
                    image:
                      description: The container image.
                      maxLength: 512
                      minLength: 1
                      pattern: ^\S+$
                      type: string
                    optimized:
                      description: The image is already built, so its pods skip `kc.sh build`.
                      type: boolean
                    recreate:
                      description: "Never roll across this version: stop every pod first."
                      type: boolean
                  required:
                  - image
                  type: object
                description: The image of each version, such as `"26.6.4"`. At most 256.
                maxProperties: 256
                type: object
            required:
            - versions
            type: object
            x-kubernetes-validations:
            - messageExpression: "'an alias must point at one of the versions %s'.format([self.versions.map(v, v)])"
              rule: "!has(self.aliases) || self.aliases.all(a, self.aliases[a] in self.versions)"
        required:
        - spec
        title: KeycloakVersionMap
        type: object
    served: true
    storage: true
