# Any image of Debian 13 with Node 26 in /usr/local, npm and a user "node" whose uid is 1000.
ARG BASE_IMAGE=docker.io/library/node:26-trixie-slim

FROM ${BASE_IMAGE} AS base
# A new named volume takes its owner from the directory that it is first mounted on.
RUN install -d -o node -g node /demo-keys

FROM base AS build
# ssh2 compiles its native ciphers when it is installed.
RUN apt-get update \
  && apt-get install -y --no-install-recommends g++ make python3 \
  && rm -rf /var/lib/apt/lists/*
WORKDIR /src
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts
COPY . .
# The variable makes node-gyp use the image's headers instead of downloading them.
RUN npm pack \
  && npm_package_config_node_gyp_nodedir=/usr/local \
    npm install --global --prefix /opt/hostwave --allow-scripts=ssh2 ./hostwave-*.tgz

FROM base AS demo-host
RUN apt-get update \
  && apt-get install -y --no-install-recommends ca-certificates openssh-server procps python3 \
  && rm -rf /var/lib/apt/lists/* /etc/ssh/ssh_host_*
USER node

FROM base AS hostwave
# For what only OpenSSH can do, such as certificates, and for Ansible's modules and collections.
RUN apt-get update \
  && apt-get install -y --no-install-recommends ansible ca-certificates openssh-client \
  && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/hostwave /opt/hostwave
ENV PATH=/opt/hostwave/bin:$PATH
USER node
WORKDIR /home/node
CMD ["hostwave", "worker"]
