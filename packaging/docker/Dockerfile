# From the top of the checkout: docker build -f packaging/docker/Dockerfile -t clrbpf .
FROM debian:12-slim AS build
WORKDIR /source
COPY tools/common.sh tools/
COPY tools/packages/build.txt tools/packages/
RUN ["bash", "-c", ". tools/common.sh && install_packages build"]
COPY . .
RUN cmake -S . -B build -G Ninja -DBUILD_TESTING=OFF \
    && cmake --build build \
    && cmake --install build --strip --prefix /package

# The binary needs nothing from here. The shell is for people, and tar for `kubectl cp`.
FROM busybox:1.37-musl
COPY --from=build /package/bin/clrbpf /usr/bin/
COPY --from=build /package/share/doc/clrbpf /usr/share/doc/clrbpf
EXPOSE 9464
CMD ["clrbpf", "serve", "--listen", ":9464"]
