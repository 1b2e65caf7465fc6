"""CSV files of boxes."""

import numpy as np
import pytest

import detect_eval as de

from helpers import box, coco_truth, counts, refusal, says


@pytest.mark.parametrize(
    "content",
    [
        "image,label,x1,y1,x2,y2,confidence\na.jpg,cat,10,20,40,60,0.5",
        "Y Max,X Max,Y Min,X Min,Score,Class Name,Image Path\n60,40,20,10,0.5,cat,a.jpg",
        ",file,x,y,w,h,category,conf\n0,a.jpg,10,20,30,40,cat,0.5",
        "img,left,top,width,height,class,prob\na.jpg,10,20,30,40,cat,0.5",
        "image,x_center,y_center,width,height,class,score\na.jpg,25,40,30,40,cat,0.5",
        "label_name,bbox_x,bbox_y,bbox_width,bbox_height,image_name,width,height,score\ncat,10,20,30,40,a.jpg,90,90,.5",
        "xmin,ymin,xmax,ymax,confidence,class,name,image\n10,20,40,60,0.5,15,cat,a.jpg",
        "name,xmin,ymin,xmax,ymax,score,label\na.jpg,10,20,40,60,0.5,cat",
        "image,x1,y1,x2,y2,x3,y3,x4,y4,label,score\na.jpg,10,20,40,20,40,60,10,60,cat,0.5",
        'image,xywh,label,score\na.jpg,"[10, 20, 30, 40]",cat,0.5',
        'sep=;\nimage, class\nimage;xmin;ymin;xmax;ymax;class;score;;\n;;\na.jpg;10;20;40;60;cat;"0,5";;',
        "a.jpg,10,20,40,60,cat,0.5",
        "Filename,Type,Name,Roi.X1 (px),Roi.Y1 (px),Roi.X2 (px),Roi.Y2 (px),Score\na.jpg,rect,cat,10,20,40,60,0.5",
        "[run 3] results\nfilename,width,height,pred_class,x,y,bw,bh,pred_score\na.jpg,99,99,cat,10,20,30,40,0.5",
        "file,x,y,width,height,obj_width,obj_height,class,score\na.jpg,10,20,9,9,30,40,cat,.5",
    ],
)
def test_any_usual_header(content, write):
    loaded = de.load(write("a.csv", content))
    assert (loaded.images, loaded.label.tolist(), loaded.score.tolist()) == (["a.jpg"], ["cat"], [0.5])
    assert loaded.xyxy.tolist() == [[10, 20, 40, 60]]


@pytest.mark.parametrize(
    "content",
    [
        'image_id,width,height,bbox\na.jpg,99,99,"[10, 20, 30, 40]"',
        "image,a,b,c,d,label\na.jpg,10,20,30,40,cat",
        "a.jpg,10,20,30,40",
        "a.jpg,10,20,30,40,0.5",
        "a.jpg,10,20,30,40,0.5,cat",
    ],
)
def test_four_numbers_that_nothing_settles(content, write):
    with pytest.raises(de.InputError, match=r"a\.csv, line \d: .*box_format="):
        de.load(write("a.csv", content))
    assert de.load(write("a.csv", content), box_format="xywh").xyxy.tolist() == [[10, 20, 40, 60]]


def test_the_box_format_overrules_all_but_the_named_columns_of_a_truth(write):
    assert de.load(write("a.csv", "a.jpg,50,20,30,40,cat"), box_format="xywh").xyxy.tolist() == [[50, 20, 80, 60]]
    assert de.load(write("a.csv", "image,x,y,w,h\na,25,40,30,40"), box_format="cxcywh").xyxy.tolist() == [
        [10, 20, 40, 60]
    ]
    named = write("a.csv", "image,xmin,ymin,xmax,ymax\na,10,20,40,60")
    assert de.load(named, box_format="xywh", side="pred").xyxy.tolist() == [[10, 20, 50, 80]]
    assert says(refusal(de.load, named, box_format="xywh", side="gt"), "--box-format xywh can have no effect")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("image,xmin,ymin,xmax,class\na,1,2,3,cat", "no header that names a box.*'xmax'"),
        ("shot,xmin,ymin,xmax,ymax\na,1,2,3,4", "no header that names the image.*'shot'"),
        ("shot,p,q,r,s,kind\na.jpg,1,2,3,4,cat", "no header that names a box"),
        ("image,xmin,ymin,xmax,ymax\na,1,2,3,4\na,1,2,,4", "line 3: .*''"),
        ("image,xmin,ymin,xmax,ymax\na,1,2,3,4\n,1,2,3,4", "line 3: .*names no image"),
        ("image,xmin,ymin,xmax,ymax\na,1,2,3,4\na,1,2,3", "line 3: .*4 cells"),
        ("image,xmin,ymin,xmax,ymax,xmin\na,1,2,3,4,5", "2 columns called 'xmin'"),
        ("image,xmin,ymin,xmax,ymax\na,1,2,3,4\nTotal,1,2,3,4", "line 3: .*row of sums"),
        ("a.jpg,1,2,x,4,cat\na.jpg,1,2,3,4,cat", "line 1: .*'x'"),
        ("a.jpg,50,20,30,40,cat", "line 1: .*box_format=.*negative width"),
    ],
)
def test_a_bad_file_is_named(content, words, write):
    with pytest.raises(de.InputError, match=rf"a\.csv.*{words}"):
        de.load(write("a.csv", content))


def test_a_file_lists_its_images_only_if_it_can_show_a_background(write):
    found = write("pred.jsonl", [{"image": name, "objects": [box()]} for name in ("a.jpg", "z.jpg")])
    header = "filename,class,xmin,ymin,xmax,ymax\na.jpg,cat,0,0,10,10\n"
    assert counts(de.evaluate(write("gt.csv", header), found)) == (1, 1, 0)
    for content in (header + "b.jpg,,,,,", "b.jpg,,,,,\na.jpg,0,0,10,10,cat"):
        assert sorted(de.load(write("gt.csv", content)).images) == ["a.jpg", "b.jpg"]
        with pytest.raises(de.InputError, match="unknown_images="):
            de.evaluate(write("gt.csv", content), found)


def test_a_header_alone_means_no_predictions_and_ids_pair_as_ids(write):
    truth, header = write("gt.json", coco_truth()), "image_id,category_id,x,y,w,h,score\n"
    assert counts(de.evaluate(truth, write("pred.csv", header))) == (0, 0, 1)
    assert de.evaluate(truth, write("pred.csv", header + "1,1,0,0,10,10,.5")).classes["bolt"].tp == 1


def test_open_images(write):
    header = "ImageID,LabelName,Confidence,XMin,XMax,YMin,YMax,IsGroupOf\n"
    truth = write("gt.csv", header + "01e02,/m/a,1,0,0.5,0,1,1\n0100,/m/a,1,0,1,0,1,-1")
    found = write("pred.csv", header + "01e02,/m/a,0.5,0.1,0.2,0.1,0.2,\n0100,/m/a,1,0,1,0,1,")
    assert (de.load(truth).images, np.isnan(de.load(truth).score).all()) == (["01e02", "0100"], True)
    result = de.evaluate(truth, found)
    assert (counts(result), result.coco.ap) == ((1, 0, 0), pytest.approx(1))


def test_width_and_height_are_the_images_unless_they_repeat_the_boxes(write):
    found = write("pred/a.txt", "0 .25 .25 .1 .1").parent
    header = "image,xmin,ymin,xmax,ymax,width,height\n"
    assert de.evaluate(write("gt.csv", header + "a,20,20,30,30,100,100"), found).tp == 1
    with pytest.raises(de.InputError, match="images="):
        de.evaluate(write("gt.csv", header + "a,20,20,30,30,10,10"), found)


def test_one_file_an_image_and_a_turn_that_is_not_applied(write):
    folder = write("gt/a.csv", "cx,cy,w,h,angle\n5,5,4,2,30").parent
    assert says(refusal(de.load, folder), "'angle' is not 0 for 1 box", "unit")
    loaded = de.load(folder, as_written=True)
    assert (loaded.images, loaded.xyxy.tolist()) == (["a"], [[3, 4, 7, 6]])


def test_between_semicolons_a_comma_is_a_decimal_one(write):
    loaded = de.load(write("a.csv", "image;xmin;ymin;xmax;ymax\na;10,125;20;50,375;50"))
    assert loaded.xyxy.tolist() == [[10.125, 20, 50.375, 50]]
    assert de.load(write("a.csv", "a.jpg,1,1,5,5,1\nb.jpg,1,1,5,5,0.7"), box_format="xyxy").score.tolist() == [1, 0.7]


def test_classes_that_are_digits(write, tmp_path):
    truth = write("gt.json", coco_truth(categories=[{"id": 1, "name": "2"}, {"id": 2, "name": "1"}]))
    found = write("pred.csv", "image,x,y,w,h,class\na,0,0,10,10,2")
    assert says(refusal(de.evaluate, truth, found), "may be the id", "--pred-classes", "class_name")
    assert [de.evaluate(truth, found, pred_classes={2: name}).tp for name in "12"] == [0, 1]
    de.load(truth).save(tmp_path / "again.csv")
    assert de.evaluate(truth, tmp_path / "again.csv").tp == 1


def test_classes_in_a_column_of_an_unknown_name_are_refused(write):
    sides = write("gt.json", coco_truth()), write("pred.csv", "image,x,y,w,h,guess\na,0,0,10,10,nut")
    assert says(refusal(de.evaluate, *sides), "pred.csv has no classes", "--label-key 'guess'")
    assert de.evaluate(*sides, label_key="guess").tp == 0


def test_retinanets_class_file_names_ids(write):
    names = write("classes.csv", "name,id\nnut,2\nbolt,1\n")
    assert de.load(write("a.csv", "a.jpg,0,0,5,5,1"), classes=names).label.tolist() == ["bolt"]
