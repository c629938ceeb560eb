# Three OpenSearch nodes on one machine, to try `engine: opensearch`. docs/growing.md has the rest.
#
#   sudo sysctl -w vm.max_map_count=262144
#   OPENSEARCH_PASSWORD=… docker compose -f deploy/opensearch.yaml up -d
#
# The nodes use the image's demonstration certificates, whose keys are public, so their ports are on loopback only.
name: ymem-opensearch

x-node: &node
  image: opensearchproject/opensearch:3.5.0
  restart: unless-stopped
  ulimits:
    memlock: { soft: -1, hard: -1 }
    nofile: { soft: 65536, hard: 65536 }

x-settings: &settings
  cluster.name: ymem
  discovery.seed_hosts: search1,search2,search3
  cluster.initial_cluster_manager_nodes: search1,search2,search3
  bootstrap.memory_lock: "true"
  OPENSEARCH_JAVA_OPTS: -Xms2g -Xmx2g
  OPENSEARCH_INITIAL_ADMIN_PASSWORD: ${OPENSEARCH_PASSWORD:?set OPENSEARCH_PASSWORD to a strong password}

services:
  search1:
    <<: *node
    environment:
      <<: *settings
      node.name: search1
    ports: ["127.0.0.1:9201:9200"]
    volumes: ["search1:/usr/share/opensearch/data"]
  search2:
    <<: *node
    environment:
      <<: *settings
      node.name: search2
    ports: ["127.0.0.1:9202:9200"]
    volumes: ["search2:/usr/share/opensearch/data"]
  search3:
    <<: *node
    environment:
      <<: *settings
      node.name: search3
    ports: ["127.0.0.1:9203:9200"]
    volumes: ["search3:/usr/share/opensearch/data"]

volumes:
  search1:
  search2:
  search3:
