// ./install /opt/tuned && export PKG_CONFIG_PATH=/opt/tuned/lib/pkgconfig
// cc main.c $(pkg-config --cflags --libs tuned_blas)
#include <stdio.h>
#include <tuned_blas.h>

int main(void) {
    const float a[] = {1, 2, 3, 4, 5, 6}, b[] = {1, 0, 0, 1, 1, 1};
    float c[4];
    TunedBlas *blas = tuned_blas_open();
    if (!blas || !tuned_blas_sgemm(blas, 2, 2, 3, a, b, c)) {
        fprintf(stderr, "%s\n", tuned_blas_error());
        return 1;
    }
    printf("%g %g %g %g\n", c[0], c[1], c[2], c[3]);
    tuned_blas_close(blas);
    return 0;
}
