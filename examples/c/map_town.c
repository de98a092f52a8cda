/* Trains a model, maps the image with it, checks the map, and outlines its settlements.
 *
 *   cc map_town.c -o map_town $(pkg-config --cflags --libs hamlet)
 *   ./map_town scene.tif labels.tif reference.tif
 */
#include <stdio.h>

#include <hamlet.h>

int main(int argc, char **argv)
{
    if (argc != 4) {
        fputs("Usage: map_town IMAGE LABELS REFERENCE\n", stderr);
        return 1;
    }
    GDALAllRegister();
    HamletResult *accuracy = NULL, *towns = NULL;

    const HamletInput training[] = {{.name = argv[1]}, {.name = argv[2]}};
    char *train_options[] = {"--classifier", "svm", "-o", "town.json", "--overwrite", NULL};
    HamletResult *trained = HamletTrain(2, training, train_options, GDALTermProgress, NULL);

    /* An ordinary GDAL raster, of which nothing is computed until it is read. */
    char *open_options[] = {"product=settlement", "model=town.json", NULL};
    GDALDatasetH map = trained ? HamletOpen(&training[0], open_options) : NULL;

    if (map) {
        const HamletInput pair[] = {{.dataset = map}, {.name = argv[3]}};
        char *polygon_options[] = {"--fill-holes", "-o", "towns.gpkg", "--overwrite", NULL};
        accuracy = HamletAssess(2, pair, NULL, NULL, NULL);
        towns = HamletPolygonize(1, pair, polygon_options, NULL, NULL);
        GDALClose(map);
    }

    const int ok = accuracy && towns; /* if not, GDAL's error handler has said why */
    if (ok)
        printf("%sF1 %.3f, %.0f settlements\n", HamletResultText(trained),
               HamletResultNumber(accuracy, "/f1"), HamletResultNumber(towns, "/settlements"));
    HamletResultFree(trained);
    HamletResultFree(accuracy);
    HamletResultFree(towns);
    return !ok;
}
