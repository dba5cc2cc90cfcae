pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import QtQuick.Shapes
import "../.."
import "../../controls"

// One column for each moment, and a named lane for each standing, all on one scale.
ColumnLayout {
    id: strip

    required property var samples
    readonly property var lanes: [[qsTr("Agreed"), "ok"], [qsTr("Diverged"), "danger"], [qsTr("Silent or split"), "caution"]]
    readonly property int gutter: 92
    readonly property real step: (width - gutter) / Math.max(16, samples.length)
    readonly property real unit: 36 / Math.max(1, peak(0), peak(1), peak(2))

    function peak(lane: int): int {
        return Math.max(0, ...Array.from(samples, sample => sample.counts[lane]));
    }

    function bars(lane: int, base: real): var {
        return Array.from(samples, (sample, index) => {
            const left = Math.round(gutter + index * step), right = Math.round(gutter + (index + 1) * step) - (step > 8 ? 3 : 1);
            const top = Math.round(base - Math.max(4, sample.counts[lane] * unit));
            return sample.counts[lane] ? [Qt.point(left, base), Qt.point(left, top), Qt.point(right, top), Qt.point(right, base), Qt.point(left, base)] : null;
        }).filter(Boolean);
    }

    Layout.fillWidth: true
    spacing: Theme.xs
    Accessible.role: Accessible.Chart

    Repeater {
        model: strip.lanes

        Item {
            id: lane
            required property int index
            required property var modelData

            Layout.fillWidth: true
            implicitHeight: Math.max(18, Math.ceil(strip.peak(index) * strip.unit) + 1)

            Plain {
                anchors.bottom: parent.bottom
                text: lane.modelData[0]
                size: Theme.small
                color: Theme.muted
            }
            Rectangle {
                x: strip.gutter
                y: lane.height - 1
                width: lane.width - x
                height: 1
                color: Theme.divider
            }
            Shape {
                anchors.fill: parent

                ShapePath {
                    strokeWidth: -1
                    fillColor: Qt.alpha(Theme.fill(Theme.tone(lane.modelData[1])), lane.index ? 1 : 0.75)

                    PathMultiline {
                        paths: strip.bars(lane.index, lane.height - 1)
                    }
                }
            }
        }
    }
    Item {
        Layout.fillWidth: true
        implicitHeight: 16

        Plain {
            text: qsTr("Moment")
            size: Theme.small
            color: Theme.muted
        }
        Repeater {
            model: strip.samples.length

            Plain {
                required property int index
                readonly property string moment: strip.samples[index]?.moment ?? ""
                readonly property int digits: String(strip.samples[strip.samples.length - 1]?.moment).length

                // Counted from the latest, so that it always has its number.
                visible: (strip.samples.length - 1 - index) % Math.ceil((8 * digits + 12) / Math.max(1, strip.step)) === 0
                x: strip.gutter + (index + 0.5) * strip.step - width / 2 - 1
                text: moment
                size: Theme.small
                color: Theme.muted
                Accessible.ignored: true
            }
        }
    }
}
