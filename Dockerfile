# Any image with Node, npm and a shell under the same paths will do.
ARG BASE_IMAGE=docker.io/library/node:24-slim
# The same, for the platform that builds. Only `scripts/release` sets it apart.
ARG BUILDER_IMAGE=$BASE_IMAGE

# dist/ is plain JavaScript, so it is built once, on the builder's own platform.
FROM --platform=$BUILDPLATFORM $BUILDER_IMAGE AS dependencies
WORKDIR /source
COPY package.json package-lock.json .npmrc ./
# The `prepare` script builds, and the source is not here yet.
RUN npm ci --include=dev --ignore-scripts

FROM dependencies AS build
COPY . .
RUN npm run build && cp LICENSE dist && chmod -R a+rX dist

FROM $BASE_IMAGE AS base

# The target's files are edited from the builder's platform, so no build needs emulation and no layer holds npm.
FROM --platform=$BUILDPLATFORM $BUILDER_IMAGE AS runtime
COPY --from=base / /target/
RUN cd /target && rm -rf usr/local/lib/node_modules usr/local/bin/npm usr/local/bin/npx usr/local/bin/corepack \
      usr/local/bin/yarn* opt/yarn* \
 && ln -s /opt/errand/errand.js usr/local/bin/errand

FROM scratch
COPY --from=runtime /target/ /
COPY --from=build /source/dist /opt/errand
ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
# Numeric, or the kubelet cannot verify runAsNonRoot.
USER 65532:65532
ENTRYPOINT ["errand"]
