services:
  ymem:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    image: ymem
    # Someone who may read the shares.
    user: "1000:1000"
    init: true
    restart: unless-stopped
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    tmpfs: [/tmp]
    ports: ["7083:7083"]
    volumes:
      # On a local disk, never on a share.
      - state:/var/lib/ymem
      # The folder above the mount points, with rslave: a share that is mounted later, or again, then
      # shows inside. A bind of the share itself would keep a dead mount, or an empty folder, for good.
      - type: bind
        source: /mnt
        target: /mnt
        bind:
          propagation: rslave

volumes:
  state:
