# Any image with Node, npm and a shell under the same paths will do.
ARG BASE_IMAGE=docker.io/library/node:24-slim

# dist/ is plain JavaScript, so it is built once, on the builder's own platform.
FROM --platform=$BUILDPLATFORM $BASE_IMAGE AS dependencies
WORKDIR /source
COPY package.json package-lock.json .npmrc ./
# The `prepare` script builds, and the source is not here yet.
RUN npm ci --include=dev --ignore-scripts

FROM dependencies AS build
COPY . .
RUN npm run build && cp LICENSE dist && chmod -R a+rX dist

FROM $BASE_IMAGE
RUN rm -rf /usr/local/lib/node_modules /usr/local/bin/npm /usr/local/bin/npx /usr/local/bin/corepack \
      /usr/local/bin/yarn* /opt/yarn* \
 && ln -s /opt/errand/errand.js /usr/local/bin/errand
COPY --from=build /source/dist /opt/errand
# Numeric, or the kubelet cannot verify runAsNonRoot.
USER 65532:65532
ENTRYPOINT ["errand"]
