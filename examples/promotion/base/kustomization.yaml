# One realm for every environment. Each overlay says where it runs, and what differs there.
resources: [realm.yaml, web.yaml]
